#include "cli/self_description.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/env/bugs.h"
#include "fuzz/case/user_input.h"

namespace unplug::cli {
namespace {

using Flag = CommandFacts::Flag;
using Visitor = std::function<void(const std::string& words, const CommandFacts&)>;

// `words` lead to the command, and start with the program's name.
void Visit(const CommandFacts& command, const std::string& words, const Visitor& visit) {
  visit(words, command);
  for (const CommandFacts& child : command.commands) Visit(child, words + " " + child.name, visit);
}

std::string Roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) {
    if (c == '\\' || c == '-' || c == '\'') {
      escaped += c == '\\' ? "\\e" : c == '-' ? "\\-" : "\\(aq";
    } else {
      escaped += c == '\n' ? "\n\\&" : std::string(1, c);
    }
  }
  return escaped;
}

std::string Manual(const CommandFacts& program) {
  std::string page = fmt::format(
      ".TH UNPLUG 1 \"\" \"unplug {}\"\n.SH NAME\nunplug \\- crash tester for storage code\n"
      ".SH SYNOPSIS\n.B unplug\n.I command\n.RI [ option ]...\n.SH DESCRIPTION\n"
      "unplug runs a workload once, works out the states that a power loss could have left, and "
      "judges each.\n",
      UNPLUG_VERSION);
  Visit(program, program.name, [&](const std::string& words, const CommandFacts& command) {
    if (&command != &program) page += fmt::format(".SS {}\n", Roff(words));
    page += Roff(command.purpose) + "\n";
    for (const Flag& flag : command.flags) {
      page += fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}\n",
                          Roff(fmt::format("{}", fmt::join(flag.names, ", "))),
                          flag.names.empty() ? "" : " ", Roff(flag.value), Roff(flag.purpose));
    }
    page += fmt::format(".PP\n.nf\n{}\n.fi\n", Roff(command.footer));
    if (&command == &program) page += ".SH COMMANDS\n";
  });
  return page + ".SH SEE ALSO\nThe manual, in share/doc/unplug under the same prefix.\n";
}

// Empty if any word will do.
std::string ChoicesOf(const Flag& flag) {
  std::string choices;
  const auto add = [&](std::string_view word) { choices.append(word) += ' '; };
  if (flag.value == "PROFILE") {
    for (const faults::Profile& profile : faults::kProfiles) add(profile.name);
  } else if (flag.names == std::vector<std::string>{"--bug"}) {
    for (const engine::PlantedBug& planted : engine::kPlantedBugs) add(planted.name);
  } else if (flag.names == std::vector<std::string>{"--faults"}) {
    std::ranges::for_each(faults::kFaultNames, add);
  } else if (flag.value.find('|') != std::string::npos && std::islower(flag.value[0]) != 0) {
    std::ranges::replace(choices = flag.value, '|', ' ');
  }
  return choices;
}

// A shell function that sets `choices` for the words before the cursor, or leaves it empty where a
// file name fits. Our names need no quoting.
std::string Chooser(const CommandFacts& program) {
  std::vector<std::string> commands;
  std::string values;
  std::string starts;
  Visit(program, program.name, [&](const std::string& words, const CommandFacts& command) {
    commands.push_back('"' + words + '"');
    std::string flags = "--help";
    std::string others;
    for (const Flag& flag : command.flags) {
      if (flag.names.empty()) others += ChoicesOf(flag);
      for (const std::string& name : flag.names) {
        flags += " " + name;
        if (!flag.value.empty())
          values += fmt::format("    \"{} {}\") choices=\"{}\"; return ;;\n", words, name,
                                ChoicesOf(flag));
      }
    }
    for (const CommandFacts& child : command.commands) others += child.name + " ";
    starts += fmt::format("    \"{0} -\"*) choices=\"{1}\" ;;\n    \"{0}/\"*) choices=\"{2}\" ;;\n",
                          words, flags, others);
  });
  return fmt::format(R"(_unplug_choose() {{
  local current=$1 command=unplug word=''
  shift
  for word in "$@"; do
    [ "$word" != -- ] || return 0
    case "$command $word" in {}) command="$command $word" ;; esac
  done
  case "$command $word" in
{}  esac
  case $current in -*) word="$command $current" ;; *) word="$command/" ;; esac
  case $word in
{}  esac
}}
)",
                     fmt::join(commands, " | "), values, starts);
}

constexpr std::string_view kBash = R"(_unplug() {
  local choices=''
  _unplug_choose "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[@]:1:COMP_CWORD-1}"
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "${COMP_WORDS[COMP_CWORD]}")
}
complete -o default -F _unplug unplug
)";

constexpr std::string_view kZsh = R"(_unplug() {
  local choices=''
  _unplug_choose "$PREFIX" "${(@)words[2,CURRENT-1]}"
  if [[ -n $choices ]]; then compadd -- ${=choices}; else _files; fi
}
if [[ $funcstack[1] == _unplug ]]; then _unplug "$@"; else compdef _unplug unplug; fi
)";

}  // namespace

std::string Describe(const CommandFacts& program, const std::string& form) {
  fuzz::Choose("describe", form, std::array{"man", "bash", "zsh"});
  if (form == "man") return Manual(program);
  return form == "bash" ? fmt::format("# shellcheck shell=bash\n{}{}", Chooser(program), kBash)
                        : fmt::format("#compdef unplug\n{}{}", Chooser(program), kZsh);
}

}  // namespace unplug::cli
