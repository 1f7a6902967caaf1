// Compares the leaves of two trees of different shape, one leaf at a time.

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <ranges>
#include <string>
#include <vector>

#include "weft/generator.h"

namespace {

struct Tree {
  std::string leaf;
  std::vector<Tree> branches = {};
};

void Walk(const Tree& tree, weft::Yielder<const std::string&>& yield) {
  if (tree.branches.empty()) yield(tree.leaf);
  for (const Tree& branch : tree.branches) Walk(branch, yield);
}

weft::Generator<const std::string&> Leaves(const Tree& tree) {
  return weft::Generator<const std::string&>(
      [&tree](auto& yield) { Walk(tree, yield); });
}

}  // namespace

int main() {
  const Tree left = {"", {{"", {{"warp"}, {"weft"}}}, {"loom"}}};
  const Tree right = {"", {{"warp"}, {"", {{"weft"}, {"loom"}}}}};
  const Tree other = {"", {{"warp"}, {"loom"}}};

  for (const std::string& leaf : Leaves(left) | std::views::take(2)) {
    std::cout << leaf << '\n';
  }
  const bool same = std::ranges::equal(Leaves(left), Leaves(right));
  const bool differs = !std::ranges::equal(Leaves(left), Leaves(other));
  return same && differs ? EXIT_SUCCESS : EXIT_FAILURE;
}
