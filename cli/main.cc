// The program unplug: its list of targets.
#include "cli/commands.h"
#include "fuzz/targets/driver/driver_target.h"
#include "fuzz/targets/engine/settings.h"
#include "fuzz/targets/postgres/postgres_target.h"
#include "fuzz/targets/process/program/program_target.h"

// The sanitizer's default quarantine of freed memory alone would take half of a worker's budget.
extern "C" const char* __asan_default_options() {  // NOLINT
  return "quarantine_size_mb=32:malloc_context_size=12";
}

int main(int argc, char** argv) {
  namespace fuzz = unplug::fuzz;
  return unplug::cli::Main(argc, argv,
                           {fuzz::EngineKind(), fuzz::postgres::PostgresKind(),
                            fuzz::driver::DriverKind(), fuzz::ProgramKind()});
}
