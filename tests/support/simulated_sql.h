// SQL scripts on a simulated disk, each in a life of its own.
#pragma once

#include "engine/sql/interpreter.h"
#include "engine/sql/script.h"
#include "tests/support/simulated_engine.h"

namespace unplug::testing {

class SimulatedSql : public SimulatedEngine, public engine::SqlClient {
 protected:
  // What the script prints, with each error in brackets. Goes on after errors.
  std::string Run(const std::string& text,
                  size_t sort_bytes = engine::Interpreter::kDefaultSortBytes) {
    printed_.clear();
    Live([&](engine::Database& database, auto&) {
      engine::Interpreter interpreter(database, *this, sort_bytes);
      engine::MemoryInput input(text, 7);
      script_ = std::make_unique<engine::Script>(input);
      while (const std::optional<std::string> statement = script_->NextStatement()) {
        const std::string error = ErrorOf([&] { interpreter.Execute(*statement); });
        if (error != "no error") printed_ += fmt::format("[line {}: {}]", script_->line(), error);
      }
    });
    return printed_;
  }

 private:
  void OnRow(const engine::Row& row) override {
    for (const engine::Value& value : row) {
      printed_ += value.kind == engine::Value::Kind::kInteger ? std::to_string(value.integer)
                                                              : std::string(value.text);
      printed_ += &value == &row.back() ? ' ' : '|';
    }
  }
  std::unique_ptr<engine::CopyInput> OpenInput(const std::string& /*path*/) override {
    return script_->InlineData();
  }
  std::unique_ptr<engine::CopyOutput> OpenOutput(const std::string& /*path*/) override {
    return std::make_unique<engine::MemoryOutput>();
  }

  std::string printed_;
  std::unique_ptr<engine::Script> script_;
};

}  // namespace unplug::testing
