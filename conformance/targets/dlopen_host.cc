// A program that knows nothing of Weft loads dlopen_plugin.cc, and resumes its
// fiber on threads from before and after that. C libraries differ most in how
// they give such threads their thread-locals.

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>

#include <cstdio>
#include <cstdlib>

namespace {

void* plugin;
sem_t loaded;

void Require(bool condition, const char* failure) {
  if (condition) return;
  std::fprintf(stderr, "FAILED: %s\n", failure);
  std::_Exit(1);
}

int Call(const char* name) {
  return reinterpret_cast<int (*)()>(dlsym(plugin, name))();
}

void Step() {
  static int steps = 0;
  Require(Call("Step") == ++steps, "the fiber lost its state");
}

pthread_t StartStep() {
  pthread_t thread;
  const auto body = [](void*) -> void* {
    sem_wait(&loaded);
    Step();
    return nullptr;
  };
  Require(pthread_create(&thread, nullptr, body, nullptr) == 0, "no thread");
  return thread;
}

void Finish(pthread_t thread) {
  sem_post(&loaded);
  pthread_join(thread, nullptr);
}

}  // namespace

int main(int /*count*/, char** arguments) {
  sem_init(&loaded, 0, 0);
  const pthread_t older = StartStep();
  plugin = dlopen(arguments[1], RTLD_NOW);
  if (!plugin) Require(false, dlerror());
  Step();
  Finish(older);
  Finish(StartStep());
  Step();
  Call("ExitFromAStaticFiber");
  Require(false, "exit returned");
}
