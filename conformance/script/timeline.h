// Checks that the steps of a script can happen in the order written.

#ifndef WEFT_CONFORMANCE_SCRIPT_TIMELINE_H_
#define WEFT_CONFORMANCE_SCRIPT_TIMELINE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "conformance/script/script.h"

namespace weft::conformance {

// Follows the expected outcomes, to know who has control of each thread. It
// does not judge them: a script may expect what no library does.
class Timeline {
 public:
  explicit Timeline(const std::vector<Actor>& actors);

  // Sets step.thread. Returns why the step cannot be made, or "".
  std::string Advance(Step& step);

 private:
  // The context of a fiber that is initialized and not finalized.
  struct Context {
    ActorId owner = kNoActor;  // Whose memory it is.
    uint64_t size = 0;
  };

  ActorId ThreadHeldBy(ActorId actor) const;
  std::string CheckCall(const Step& step) const;
  std::string CheckRace(const Step& step) const;
  std::string CheckRoomToRun(ActorId fiber) const;
  std::string TrackContexts(const Step& step);
  std::string SaveOrLoad(const Step& step);
  std::string PassControl(const Step& step);
  const std::string& Name(ActorId actor) const { return actors_[actor].name; }

  const std::vector<Actor>& actors_;
  std::vector<ActorId> holders_;         // By thread.
  std::vector<Context> contexts_;        // By fiber.
  std::vector<Context> saved_contexts_;  // Empty before the first save.
  bool stopped_ = false;
};

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_SCRIPT_TIMELINE_H_
