#include "faults/process/go_symbols.h"

#include <gelf.h>

#include <array>
#include <cstring>
#include <string_view>

namespace unplug::faults {
namespace {

// The start of the table, on a machine of 64 bits. The last five are offsets in it.
struct GoHeader {
  uint32_t magic;
  uint32_t sizes;
  uint64_t functions;
  uint64_t files;
  uint64_t text_start;  // zero if the loader fills it in
  uint64_t names;
  std::array<uint64_t, 3> of_lines;
  uint64_t rows;
};

// One for each function in the order of addresses, and one more for the end.
struct GoRow {
  uint32_t start;   // from the start of the text
  uint32_t record;  // from the first row; the offset of the name is its second word
};

// Gives zeros past the end.
template <typename Plain>
Plain PlainAt(std::string_view table, uint64_t offset) {
  Plain value{};
  if (offset < table.size() && table.size() - offset >= sizeof(value))
    std::memcpy(&value, &table[offset], sizeof(value));
  return value;
}

}  // namespace

std::string GoFunctionAt(Elf* file, uint64_t address) {
  std::string_view table;
  uint64_t text = 0;
  size_t section_names = 0;
  if (elf_getshdrstrndx(file, &section_names) != 0) return "";
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(file, section)) != nullptr;) {
    GElf_Shdr header{};
    const char* name = gelf_getshdr(section, &header) == nullptr
                           ? nullptr
                           : elf_strptr(file, section_names, header.sh_name);
    if (name == nullptr) continue;
    if (std::string_view(name) == ".text") text = header.sh_addr;
    const Elf_Data* data =
        std::string_view(name).ends_with(".gopclntab") ? elf_getdata(section, nullptr) : nullptr;
    if (data != nullptr && data->d_buf != nullptr)
      table = {static_cast<const char*>(data->d_buf), data->d_size};
  }

  // That of Go 1.18, and of 1.20 and later.
  const auto header = PlainAt<GoHeader>(table, 0);
  if (header.magic != 0xfffffff0 && header.magic != 0xfffffff1) return "";
  const uint64_t offset = address - (header.text_start != 0 ? header.text_start : text);
  const auto row_at = [&](uint64_t index) {
    return PlainAt<GoRow>(table, header.rows + index * sizeof(GoRow));
  };
  uint64_t low = 0;
  uint64_t high = header.functions;
  if (offset < row_at(low).start || offset >= row_at(high).start) return "";
  while (high - low > 1) {
    const uint64_t middle = low + (high - low) / 2;
    (row_at(middle).start <= offset ? low : high) = middle;
  }
  const uint64_t name =
      header.names + PlainAt<uint32_t>(table, header.rows + row_at(low).record + sizeof(uint32_t));
  return name < table.size() ? std::string(table.substr(name, table.find('\0', name) - name)) : "";
}

}  // namespace unplug::faults
