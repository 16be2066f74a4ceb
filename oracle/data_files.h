// Reads a data directory's files straight from an image.
#pragma once

#include <map>
#include <optional>

#include "engine/format/control.h"
#include "faults/image.h"
#include "oracle/violation.h"

namespace unplug::oracle {

uint32_t Crc(Bytes first, Bytes second);

// Nothing if it is missing, damaged or of an unknown version.
std::optional<Control> ReadControl(const faults::FileContent* file);

bool HasCommitBit(const faults::FileContent& commit_log, const Geometry& geometry, TxnId txn);

// The image must outlive it, unchanged.
class DataFiles {
 public:
  DataFiles(const faults::Image& image, const Control& control);

  const Geometry& geometry() const { return control_.geometry; }

  bool HasFiles(uint32_t relation) const { return forks_.contains({relation, Fork::kMain}); }
  // A partial last block counts.
  BlockNumber Size(uint32_t relation, Fork fork) const;
  // Reads the start of a page. What is missing reads as zeros.
  void Read(const PageId& page, MutableBytes into) const;
  // Zero for a new or missing page.
  Lsn LsnOf(const PageId& page) const;

  // By the commit log pages that the control file vouches for.
  bool IsCommitted(TxnId txn) const;

 private:
  const Control control_;
  const faults::FileContent* commit_log_;
  std::map<std::pair<uint32_t, Fork>, std::map<uint32_t, const faults::FileContent*>> forks_;
};

}  // namespace unplug::oracle
