// What the case of a program holds of its failing state. docs/cases.md has the format.
#pragma once

#include "fuzz/case/case_file.h"
#include "fuzz/targets/process/program/program_judge.h"

namespace unplug::fuzz {

// Adds the state, the promises up to the next one, and the files at the start and at both promises.
void SaveProgramState(PromiseLog& promises, const JudgedFiles& state, const std::string& scratch,
                      Case& saved);

// Reads those. Here a promise's number is its moment too. Throws BadCase.
std::pair<PromiseLog, JudgedFiles> LoadProgramState(const Case& saved, const std::string& scratch,
                                                    faults::BlockStore& store);

}  // namespace unplug::fuzz
