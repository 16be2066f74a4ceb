// Requests that the engine must refuse.
#pragma once

#include "engine/session/session.h"
#include "faults/model/hash.h"

namespace unplug::fuzz {

struct Mistake {
  std::string description;
  engine::ErrorCode refusal;
  std::function<void()> make;  // leaves a transaction that must be rolled back
};

// Draws a mistake that a client can make with a generated table that it has open. The arguments
// outlive the result.
Mistake DrawMistake(engine::Session& session, const engine::TablePtr& table,
                    faults::Random& random);

// Draws a change that a client asks of a standby.
Mistake DrawWriteOnStandby(engine::Session& session, faults::Random& random);

// Makes the mistake. Throws a Violation if the engine accepts it, and passes on any error but its
// refusal.
void ExpectRefusal(const Mistake& mistake);

}  // namespace unplug::fuzz
