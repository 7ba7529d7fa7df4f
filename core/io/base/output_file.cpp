#include "core/io/base/output_file.hpp"

#include <ranges>

#include "core/io/base/staging.hpp"

namespace clearslice {

namespace fs = std::filesystem;

struct OutputFile::State {
  fs::path path;
  OutputRules rules;
  std::vector<std::pair<fs::path, fs::path>> moves;  // staged path and destination; the main file is first
  io::PermissionLimit permission_limit;
  std::optional<io::Staging> staging;
};

OutputFile::OutputFile(const fs::path& path, OutputRules rules)
    : state_(std::make_unique<State>(path, std::move(rules))) {
  io::run_with_path_context(path, [&] {
    const fs::path destination = io::resolve_destination(path);
    io::check_writable(destination, state_->rules);
    state_->permission_limit = {state_->rules.inputs, destination};
    state_->staging.emplace(destination.parent_path(), destination.filename(), state_->permission_limit);
    state_->moves.emplace_back(state_->staging->get_directory() / path.filename(), destination);
  });
}

OutputFile::~OutputFile() = default;

fs::path OutputFile::get_staged_path() const { return state_->moves.front().first; }

fs::path OutputFile::add_side_file(const fs::path& name) {
  io::run_with_path_context(name, [&] {
    const fs::path destination = io::resolve_destination(get_directory() / name);
    io::check_writable(destination, state_->rules);
    state_->moves.emplace_back(state_->staging->get_directory() / name, destination);
  });
  return state_->moves.back().first;
}

fs::path OutputFile::get_directory() const { return state_->path.parent_path(); }

void OutputFile::commit() {
  io::run_with_path_context(state_->path, [&] {
    for (const auto& [staged, destination] : std::views::reverse(state_->moves))
      io::move_to_destination(staged, destination, state_->rules.overwrite, state_->permission_limit);
  });
  state_->staging.reset();
}

void write_whole_file(const fs::path& path, std::string_view bytes, OutputRules rules) {
  OutputFile output(path, std::move(rules));
  io::run_with_path_context(path, [&] {
    io::File file = io::File::create(output.get_staged_path());
    file.append(io::to_byte_span(bytes));
    file.close();
  });
  output.commit();
}

}  // namespace clearslice
