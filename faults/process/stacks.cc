#include "faults/process/stacks.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "faults/process/go_symbols.h"

namespace unplug::faults {
namespace {

constexpr size_t kMaxFrames = 24;
constexpr size_t kMaxNameBytes = 160;
// Each holds descriptors.
constexpr size_t kMaxTasks = 32;
constexpr size_t kMaxOpenModules = 128;

int FindNothing(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word,
                char**) {
  return -1;
}

// Local files alone, and never a debuginfod server. The C library's lines would help nobody, and
// take longer to load than all the rest.
int FindDebugFile(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base,
                  const char* file, const char* link, GElf_Word checksum, char** found) {
  if (std::string_view(name).find("/libc.so") != std::string_view::npos) return -1;
  return dwfl_build_id_find_debuginfo(module, data, name, base, file, link, checksum, found);
}

constexpr Dwfl_Callbacks kLive = {.find_elf = dwfl_linux_proc_find_elf,
                                  .find_debuginfo = FindNothing};
constexpr Dwfl_Callbacks kOffline = {.find_debuginfo = FindDebugFile};

void ReportModules(Dwfl* session, pid_t task) {
  dwfl_report_begin(session);
  dwfl_linux_proc_report(session, task);
  dwfl_report_end(session, nullptr, nullptr);
}

struct Unwound {
  std::vector<uint64_t> addresses;  // each just past its call
  uint64_t end = 0;                 // of the stack, as far as it was unwound
};

Unwound Unwind(Dwfl* session, pid_t task) {
#if defined(__x86_64__)
  constexpr unsigned kStackPointer = 7;
#else
  constexpr unsigned kStackPointer = 31;
#endif
  const auto add = [](Dwfl_Frame* frame, void* data) -> int {
    Unwound& unwound = *static_cast<Unwound*>(data);
    Dwarf_Addr address = 0;
    if (!dwfl_frame_pc(frame, &address, nullptr) || address == 0) return DWARF_CB_ABORT;
    unwound.addresses.push_back(address);
    if (dwfl_frame_reg(frame, kStackPointer, &unwound.end) != 0) unwound.end = 0;
    return unwound.addresses.size() < kMaxFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  Unwound unwound;
  dwfl_getthread_frames(session, task, add, &unwound);
  return unwound;
}

// Drops the parameters, which in C++ are often ten times as long as the name.
std::string WithoutParameters(const std::string& function) {
  int depth = 0;
  for (size_t at = function.rfind(')') + 1; at-- > 0;) {
    depth += function[at] == ')' ? 1 : function[at] == '(' ? -1 : 0;
    if (depth == 0) return function.substr(0, at);
  }
  return function;
}

std::string Demangled(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> plain(
      std::string_view(symbol).starts_with("_Z")
          ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr)
          : nullptr,
      std::free);
  const std::string name = plain ? WithoutParameters(plain.get()) : symbol;
  return name.size() > kMaxNameBytes ? name.substr(0, kMaxNameBytes) + "..." : name;
}

// Returns the name of the function at the address, or an empty text.
std::string SymbolAt(Dwfl_Module* module, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  Elf* file = dwfl_module_getelf(module, &bias);
  if (std::string name = GoFunctionAt(file, address - bias); !name.empty()) return name;
  const char* symbol = dwfl_module_addrname(module, address);
  return symbol == nullptr ? "" : symbol;
}

// The lines from which the inlined functions around the address were called, innermost first.
void AddInlinedCalls(Dwarf_Die* unit, Dwarf_Addr address, std::vector<std::string>& sources) {
  using Scopes = std::unique_ptr<Dwarf_Die, void (*)(void*)>;
  Dwarf_Die* found = nullptr;
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(unit, &files, nullptr) != 0 || dwarf_getscopes(unit, address, &found) <= 0)
    return;
  const Scopes innermost(found, std::free);
  const int count = dwarf_getscopes_die(innermost.get(), &found);
  if (count <= 0) return;
  const Scopes all(found, std::free);
  for (Dwarf_Die& scope : std::span(all.get(), count)) {
    Dwarf_Attribute attribute{};
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    if (dwarf_formudata(dwarf_attr(&scope, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(&scope, DW_AT_call_line, &attribute), &line) != 0)
      continue;
    if (const char* path = dwarf_filesrc(files, file, nullptr, nullptr))
      sources.push_back(fmt::format("{}:{}", path, line));
  }
}

// Returns the source lines of the address: at least one, which may be empty. It goes through the
// units, since clang writes no table of their addresses.
std::vector<std::string> SourcesOf(Dwfl_Module* module, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address - bias) <= 0) continue;
    Dwarf_Line* line = dwarf_getsrc_die(unit, address - bias);
    const char* file = dwarf_linesrc(line, nullptr, nullptr);
    int number = 0;
    if (file == nullptr || dwarf_lineno(line, &number) != 0) continue;
    std::vector<std::string> sources = {fmt::format("{}:{}", file, number)};
    AddInlinedCalls(unit, address - bias, sources);
    return sources;
  }
  return {""};
}

}  // namespace

size_t Stacks::ModuleAt(const std::string& path) {
  const size_t index = std::ranges::find(modules_, path, &Module::path) - modules_.begin();
  if (index < modules_.size()) return index;
  modules_.push_back(
      {path, Descriptor(index < kMaxOpenModules ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1)});
  return index;
}

std::vector<std::string> Stacks::Modules() const {
  std::vector<std::string> paths(modules_.size());
  std::ranges::transform(modules_, paths.begin(), &Module::path);
  return paths;
}

StackId Stacks::Capture(pid_t task) {
  if (!tasks_.contains(task)) {
    if (tasks_.size() == kMaxTasks) tasks_.clear();
    Session session(dwfl_begin(&kLive), dwfl_end);
    ReportModules(session.get(), task);
    dwfl_linux_proc_attach(session.get(), task, true);
    tasks_.emplace(task, Task{std::move(session), {}});
  }
  Task& known = tasks_.at(task);
  const StackMemo::Top top = StackMemo::TopOf(task);
  if (const std::optional<StackId> id = known.memo.Find(Tracee(task), top)) return *id;
  Dwfl* session = known.session.get();
  const auto is_new = [&](uint64_t address) {
    return dwfl_addrmodule(session, address - 1) == nullptr && known.strays.insert(address).second;
  };
  Unwound found = Unwind(session, task);
  if (std::ranges::any_of(found.addresses, is_new)) {
    // It may have loaded a library.
    ReportModules(session, task);
    found = Unwind(session, task);
  }

  Addresses addresses;
  for (const uint64_t past_call : found.addresses) {
    const uint64_t address = past_call - 1;
    Dwarf_Addr start = 0;
    const char* path = dwfl_module_info(dwfl_addrmodule(session, address), nullptr, &start, nullptr,
                                        nullptr, nullptr, nullptr, nullptr);
    if (path != nullptr) addresses.emplace_back(ModuleAt(path), address - start);
  }
  const auto [entry, is_first] = ids_.try_emplace(addresses, static_cast<StackId>(stacks_.size()));
  if (is_first) stacks_.push_back(&entry->first);
  if (!found.addresses.empty())
    known.memo.Add(Tracee(task), top, found.end, std::span(found.addresses).subspan(1),
                   entry->second);
  return entry->second;
}

const std::vector<Frame>& Stacks::Describe(StackId stack) {
  const auto [known, is_new] = described_.try_emplace(stack);
  std::vector<Frame>& frames = known->second;
  if (!is_new || stack == StackId{}) return frames;
  for (const auto& [index, offset] : *stacks_.at(static_cast<size_t>(stack))) {
    Module& module = modules_[index];
    if (!module.session) {
      module.session = Session(dwfl_begin(&kOffline), dwfl_end);
      dwfl_report_elf(module.session.get(), module.path.c_str(),
                      (module.file ? module.file.path() : module.path).c_str(), -1, 0, false);
      dwfl_report_end(module.session.get(), nullptr, nullptr);
    }
    Dwfl_Module* loaded = nullptr;
    const auto take = [](Dwfl_Module* only, void**, const char*, Dwarf_Addr, void* result) -> int {
      *static_cast<Dwfl_Module**>(result) = only;
      return DWARF_CB_ABORT;
    };
    dwfl_getmodules(module.session.get(), take, static_cast<void*>(&loaded), 0);
    Dwarf_Addr start = 0;
    dwfl_module_info(loaded, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
    const std::string symbol = loaded == nullptr ? "" : SymbolAt(loaded, start + offset);
    const std::string file = std::filesystem::path(module.path).filename();
    const std::string place = !symbol.empty()
                                  ? fmt::format("{} ({})", Demangled(symbol.c_str()), file)
                                  : fmt::format("{}+{:#x}", file, offset + 1);
    for (std::string& source : SourcesOf(loaded, start + offset))
      frames.push_back({place, std::move(source)});
    // What lies below is the same in every program.
    if (symbol == "main" || symbol == "main.main") break;
  }
  return frames;
}

}  // namespace unplug::faults
