#include "faults/sim/thread_locals.h"

#include <link.h>

#include <algorithm>
#include <bit>
#include <cerrno>

namespace unplug::faults {

ThreadLocals::ThreadLocals() {
  const auto add = [](dl_phdr_info* library, size_t /*size*/, void* modules) {
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      if (segment.p_type != PT_TLS || library->dlpi_tls_data == nullptr) continue;
      const std::span live(static_cast<std::byte*>(library->dlpi_tls_data), segment.p_memsz);
      if (std::bit_cast<uintptr_t>(&errno) - std::bit_cast<uintptr_t>(live.data()) < live.size())
        continue;
      // The file has the first values, but for the zeros at the end.
      const auto* first = std::bit_cast<const std::byte*>(library->dlpi_addr + segment.p_vaddr);
      std::vector<std::byte> saved(first, first + segment.p_filesz);
      saved.resize(live.size());
      static_cast<std::vector<Module>*>(modules)->push_back({live, std::move(saved)});
    }
    return 0;
  };
  dl_iterate_phdr(add, &modules_);
}

void ThreadLocals::Swap() {
  for (Module& module : modules_) std::ranges::swap_ranges(module.live, module.saved);
}

}  // namespace unplug::faults
