#include "core/io/output_directory.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "core/io/base/system.hpp"
#include "core/io/writer.hpp"

namespace clearslice::io {
namespace {

constexpr std::string_view job_marker = ".clearslice-job";  // holds the job_id of the job that owns the directory

// Removes `prefix` and a number of at least four digits from the start of `name`. Returns false if they are missing.
bool consume_number(std::string_view& name, std::string_view prefix) {
  const std::size_t end = name.find_first_not_of("0123456789", prefix.size());
  if (!name.starts_with(prefix) || end == name.npos || end < prefix.size() + 4) return false;
  name.remove_prefix(end);
  return true;
}

bool is_slice_name(std::string_view name) {
  if (!consume_number(name, "filtered_") && !(consume_number(name, "filtered_t") && consume_number(name, "_z")))
    return false;
  return std::ranges::any_of(get_output_formats(), [&](const OutputFormat& format) {
    return name.starts_with('.') && name.substr(1) == format.extension;
  });
}

OutputExistsError make_existing_slices_error() {
  return OutputExistsError({Remedy::Kind::allow_overwrite}, "the directory already holds slices");
}

}  // namespace

OutputDirectory::OutputDirectory(const fs::path& path, const WriteOptions& options)
    : destination_(resolve_destination(path)),
      options_(options),
      permission_limit_(options.rules.inputs, destination_) {
  if (fs::exists(destination_) && !fs::is_directory(destination_)) throw Error("the path is a file, not a directory");
  std::vector<fs::path> existing = list_slices();
  const bool has_slices = !existing.empty();
  existing.push_back(destination_);
  check_not_inputs(existing, options.rules);

  if (options.partition) {
    fs::create_directory(destination_);
    claim_for_job();
    staging_.emplace(destination_, std::format("slices-{}", options.partition->begin), permission_limit_);
    return;
  }
  if (has_slices && !options.rules.overwrite) throw make_existing_slices_error();
  is_staged_as_sibling_ = !fs::exists(destination_) || (has_slices && can_swap());
  staging_.emplace(is_staged_as_sibling_ ? destination_.parent_path() : destination_,
                   is_staged_as_sibling_ ? destination_.filename() : "slices", permission_limit_);
}

std::vector<fs::path> OutputDirectory::list_slices() const {
  std::vector<fs::path> paths;
  if (!fs::exists(destination_)) return paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(destination_)) {
    if (is_slice_name(entry.path().filename().string()) && !entry.is_directory()) paths.push_back(entry.path());
  }
  return paths;
}

// Whether the directory holds only slices, and can be replaced atomically.
bool OutputDirectory::can_swap() const {
  return os::can_exchange(destination_) && !fs::equivalent(destination_, ".") &&
         std::distance(fs::directory_iterator(destination_), {}) == std::ssize(list_slices());
}

// The first partition of a job to lock the marker file removes the slices of any other job.
void OutputDirectory::claim_for_job() const {
  const fs::path path = destination_ / job_marker;
  if (!options_.rules.overwrite && !list_slices().empty() && !fs::exists(path)) throw make_existing_slices_error();
  const File marker(os::open_file(path, os::Access::open_or_create));
  os::lock_file(marker.get_descriptor(), true);
  const std::string& job_id = options_.partition->job_id;
  const std::string owner_id = marker.read_string(0, job_id.size());
  if (owner_id == job_id) return;
  const std::vector<fs::path> existing = list_slices();
  if (!options_.rules.overwrite && !(owner_id.empty() && existing.empty())) {
    throw OutputExistsError({Remedy::Kind::allow_overwrite},
                            "the directory holds the parts of a job with other data or settings");
  }
  for (const fs::path& slice : existing) fs::remove(slice);
  marker.write(0, to_byte_span(job_id));
}

void OutputDirectory::commit() {
  const fs::path& staged = staging_->get_directory();
  const bool overwrite = options_.rules.overwrite || options_.partition;
  for (const fs::directory_entry& entry : fs::directory_iterator(staged)) permission_limit_.apply(entry.path());
  if (!fs::exists(destination_)) return move_to_destination(staged, destination_, false, permission_limit_);
  const std::vector<fs::path> existing = options_.partition ? std::vector<fs::path>() : list_slices();
  if (!overwrite && !existing.empty()) throw make_existing_slices_error();
  if (is_staged_as_sibling_ && can_swap()) {
    fs::permissions(staged, fs::status(destination_).permissions());
    if (os::exchange_paths(staged, destination_)) return;
  }
  if (options_.partition && File::open(destination_ / job_marker).read_string(0, 256) != options_.partition->job_id) {
    throw Error("another job has claimed the directory");
  }
  std::set<fs::path> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(staged)) names.insert(entry.path().filename());
  for (const fs::path& name : names)
    move_to_destination(staged / name, destination_ / name, overwrite, permission_limit_);
  for (const fs::path& slice : existing) {
    if (!names.contains(slice.filename())) fs::remove(slice);
  }
  if (!options_.partition) fs::remove(destination_ / job_marker);
}

}  // namespace clearslice::io
