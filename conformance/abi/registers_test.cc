// What a switch preserves. Needs no C library.

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "conformance/abi/harness.h"
#include "conformance/abi/live_values.h"
#include "conformance/abi/pair.h"
#include "conformance/abi/probe.h"
#include "conformance/abi/register_checks.h"
#include "weft/arch/arch.h"

namespace weft::abi {
namespace {

constexpr unsigned kPeerSeed = 100;

void CheckPeerRegisters(Pair& pair) {
  PassAndCheckRegisters(pair.forms.peer, &pair.peer, &pair.main.frame,
                        kPeerSeed);
}

ABI_TEST(PreservedRegistersSurviveOnBothSides) {
  ForEachMixture([](Forms forms) {
    Pair pair(forms, CheckPeerRegisters);
    for (unsigned seed = 1; seed <= 3; ++seed) {
      PassAndCheckRegisters(forms.main, &pair.main.frame, &pair.peer, seed);
    }
  });
}

ABI_TEST(GeneralRegistersLieBetweenFrameAndTop) {
  ForEachMixture([](Forms forms) {
    // Static, so that only the switch can put the pattern on the peer's stack.
    static RegisterFile in;
    static RegisterFile out;
    in = Pattern(kPeerSeed);
    Pair pair(forms, [](Pair& self) {
      PassWithRegisters(self.forms.peer, &self.peer, &self.main.frame, in, out);
    });
    pair.ToPeer();
    ForEachRegister([&](const RegisterGroup& group, unsigned slot) {
      if (!group.general) return;
      const auto* word = static_cast<const std::byte*>(pair.peer);
      while (word < pair.stack.top &&
             !SameBytes(word, in.slots[slot], group.bytes)) {
        word += sizeof(void*);
      }
      ABI_CHECK(word < pair.stack.top);
    });
  });
}

ABI_TEST(NothingIsKeptLowerThanPromised) {
  ForEachMixture([](Forms forms) {
    Pair pair(forms, CheckPeerRegisters);
    for (int round = 0; round < 3; ++round) {
      const auto* live =
          static_cast<std::byte*>(pair.peer) - arch::kBytesBelowFrame;
      __builtin_memset(pair.stack.limit, 0x55, live - pair.stack.limit);
      pair.ToPeer();
    }
  });
}

ABI_TEST(AWordTravelsEachWay) {
  ForEachMixture([](Forms forms) {
    Pair pair(forms, [](Pair& self) {
      for (char* word = nullptr;;) {
        word = static_cast<char*>(self.ToMain(word));
        word = reinterpret_cast<char*>(~reinterpret_cast<std::intptr_t>(word));
      }
    });
    pair.ToPeer();
    for (const std::intptr_t word : {1, -1, 0x7fff'ffff}) {
      ABI_CHECK(pair.ToPeer(reinterpret_cast<void*>(word)) ==
                reinterpret_cast<void*>(~word));
    }
  });
}

ABI_TEST(AStatusIsTheLow32BitsOfTheWord) {
  Pair pair({Form::kForStatus, Form::kOutOfLine}, [](Pair& self) {
    self.ToMain(reinterpret_cast<void*>(std::uintptr_t{0x8059'0006}));
  });
  ABI_CHECK(reinterpret_cast<std::intptr_t>(pair.ToPeer()) ==
            static_cast<std::int32_t>(0x8059'0006));
}

ABI_TEST(FpControlIsKeptUnlessShared) {
  ForEachMixture([](Forms forms) {
    static std::uint32_t main_state;
    static std::uint32_t peer_state;
    Pair pair(forms, [](Pair& self) {
      const std::uint32_t own = peer_state;
      abi_write_fp(own);
      self.ToMain();
      const bool shared = self.forms.peer == Form::kInlineSharingFp;
      ABI_CHECK(FpControlIs(shared ? main_state : own));
    });
    const bool shared = forms.main == Form::kInlineSharingFp;
    for (const std::uint32_t own : kAbi.fp_states) {
      for (const std::uint32_t other : kAbi.fp_states) {
        main_state = own;
        peer_state = other;
        abi_write_fp(own);
        pair.ToPeer();
        ABI_CHECK(FpControlIs(shared ? other : own));
      }
    }
    abi_write_fp(kAbi.fp_states[0]);
  });
}

ABI_TEST(LiveIntegersSurvive) { CheckLiveValues<std::uintptr_t>(); }

ABI_TEST(TheRedZoneSurvives) { CheckRedZone(); }

// Such a function may need a base pointer as well as a frame pointer.
WEFT_OPAQUE int SumInRealignedFrame(Pair& pair, int count) {
  alignas(128) volatile int fixed = 1000;
  volatile int* variable =
      static_cast<int*>(__builtin_alloca(count * sizeof(int)));
  variable[count - 1] = 24;
  PassToPeer<Form::kInline>(pair);
  return fixed + variable[count - 1];
}

ABI_TEST(ARealignedFrameOfVariableSizeSurvives) {
  Pair pair({Form::kInline, Form::kOutOfLine}, TrashEverything);
  ABI_CHECK(SumInRealignedFrame(pair, rounds) == 1024);
}

}  // namespace
}  // namespace weft::abi
