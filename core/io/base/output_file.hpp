#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace clearslice {

// The output already exists, and OutputRules::overwrite is not set. The remedy is allow_overwrite.
class OutputExistsError : public Error {
 public:
  using Error::Error;
};

struct OutputRules {
  bool overwrite = false;
  // The inputs are never overwritten, even through a link, and they restrict the output's permissions.
  std::vector<std::filesystem::path> inputs;
};

// Throws if one of `paths` refers to the same file as one of `rules.inputs`.
void check_not_inputs(std::span<const std::filesystem::path> paths, const OutputRules& rules);

// A file that is committed atomically. It is written in a hidden staging directory next to its destination, which the
// destructor removes or, after a crash, the next OutputFile of the same name. Error messages start with the path.
class OutputFile {
 public:
  OutputFile(const std::filesystem::path& path, OutputRules rules);  // throws if `rules` forbid writing `path`
  ~OutputFile();

  // Returns the absolute path to write to, which other processes can use too. It has the destination's file name.
  std::filesystem::path get_staged_path() const;
  // Adds a file `name` that is committed next to the main file under the same rules, and returns its staged path.
  std::filesystem::path add_side_file(const std::filesystem::path& name);
  std::filesystem::path get_directory() const;  // the directory of the destination
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

void write_whole_file(const std::filesystem::path& path, std::string_view bytes, OutputRules rules = {});

}  // namespace clearslice
