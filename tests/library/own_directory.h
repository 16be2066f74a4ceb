#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

namespace unplug::testing {

// Runs each test in a directory of its own, where its cases go.
class OwnDirectory : public ::testing::Test {
 protected:
  OwnDirectory() { std::filesystem::current_path(mkdtemp(path_.data())); }
  ~OwnDirectory() override {
    std::error_code ignored;
    std::filesystem::current_path(before_, ignored);
    std::filesystem::remove_all(path_, ignored);
  }

 private:
  const std::filesystem::path before_ = std::filesystem::current_path();
  std::string path_ = std::filesystem::temp_directory_path() / "unplug-test-XXXXXX";
};

}  // namespace unplug::testing
