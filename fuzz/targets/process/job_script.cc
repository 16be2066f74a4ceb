#include "fuzz/targets/process/job_script.h"

#include <fmt/format.h>

#include <cmath>

#include "fuzz/case/user_input.h"

namespace unplug::fuzz {
namespace {

constexpr const char* kTakeTurns =
    R"sh(# Gives one more line of the input for each line of the output.
take_turns() { while read -r _ <&3 && IFS= read -r line; do printf '%s\n' "$line"; done; }
mkfifo "$work/turns"
{ take_turns <"$0.input" 3<"$work/turns" || true; } |
  )sh";

std::string Shell(const std::string& words) { return "sh -c " + ShellQuote(words); }

// Adds a script for bash, which does the job in the current directory, and the files that it reads.
void AddScript(const std::string& name, const Job& job, std::map<std::string, std::string>& files) {
  std::string& script = files[name] = "set -eo pipefail\n";
  for (const auto& [variable, value] : job.command.environment) {
    if (variable != "PWD") script += fmt::format("export {}={}\n", variable, ShellQuote(value));
  }
  if (job.acks) {
    files[name + ".acks"] = *job.acks;
    script += "export UNPLUG_ACKS=$0.acks\n";
  }
  if (!job.recover.empty()) script += Shell(job.recover) + " >&2\n";
  if (job.server) script += Shell(job.server->start) + " >&2 &\n";
  if (job.server && !job.server->ready.empty())
    script += fmt::format("until {} >/dev/null 2>&1; do kill -0 $!; sleep 0.05; done\n",
                          Shell(job.server->ready));
  std::vector<std::string> words = job.command.arguments;
  words.at(0) = job.command.program;
  if (!job.input.empty()) files[name + ".input"] = job.input;
  if (job.takes_turns) {
    script += kTakeTurns + ShellWords(words) + " |\n  tee >(stdbuf -oL cut -c1 >\"$work/turns\")\n";
  } else {
    script += ShellWords(words) + (job.input.empty() ? "\n" : " <\"$0.input\"\n");
  }
}

}  // namespace

Demonstration DemonstrationOf(JudgePool& pool, const JobOnState& failing, const JobOnState& sound,
                              const std::string& gist) {
  Demonstration shown{failing.state, sound.state};
  AddScript("on-crash-state", failing.job, shown.files);
  AddScript("on-sound-state", sound.job, shown.files);
  const faults::ExecContext& context = pool.exec_context();
  std::string& settings = shown.files["settings"] =
      fmt::format("recorded_disk={}\nmain_disk={}\nuser={}\nseconds={}\ngist() {{ {}; }}\n",
                  ShellQuote(context.directory), context.has_disks ? faults::kMainDisk : ".",
                  ShellQuote(context.user ? context.user->name : ""),
                  static_cast<int64_t>(std::ceil(failing.job.timeout.count())), gist);
  settings += "disk_variables=(";
  for (const auto& [variable, value] : context.environment) {
    if (value.starts_with(context.directory))
      settings +=
          fmt::format("{}={} ", variable, ShellQuote(value.substr(context.directory.size())));
  }
  settings += ")\n";

  Job whole = failing.job;
  whole.keeps_all = true;
  if (const JobResult result = pool.RunOnce(failing.state, whole, /*on_plain_copy=*/true);
      result.succeeded())
    shown.files.insert({{"wrong-output", result.output}, {"wrong-errors", result.errors}});
  return shown;
}

}  // namespace unplug::fuzz
