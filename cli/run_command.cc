// unplug run.
#include <fmt/format.h>

#include <filesystem>

#include "cli/scenario_file.h"
#include "cli/stored_campaign.h"
#include "fuzz/case/user_input.h"
#include "fuzz/targets/process/program/program_target.h"

namespace unplug::cli {

Exit RunCommand(const Invocation& invocation) {
  const fuzz::TargetKind& kind = *invocation.FindTarget(fuzz::kProgramTarget);
  const std::vector<std::string>& files = invocation.operands;
  if (files.size() > 1 ||
      (!files.empty() && !files[0].ends_with(".toml") && !std::filesystem::exists(files[0])))
    throw BadInput(
        fmt::format("give one scenario file, or put -- before the command: unplug run -- {}",
                    fuzz::ShellWords(files)));
  return RunStoredCampaign(invocation, FlagsWithScenario(invocation, kind), &kind);
}

}  // namespace unplug::cli
