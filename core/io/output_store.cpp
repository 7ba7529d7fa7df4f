#include "core/io/output_store.hpp"

#include <algorithm>
#include <sstream>

#include "core/io/base/system.hpp"
#include "core/io/formats/factories.hpp"

namespace clearslice::io {
namespace {

// Holds the job's id and slice count, and then the first and the end slice of each finished part.
constexpr std::string_view store_marker = ".clearslice-parts";
constexpr std::size_t max_marker_bytes = 16 << 20;

struct PartRecords {
  std::string job_id;
  std::int64_t slice_count = 0;
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges;

  explicit PartRecords(const File& marker) {
    std::istringstream text(marker.read_string(0, max_marker_bytes));
    text >> job_id >> slice_count;
    for (std::pair<std::int64_t, std::int64_t> range; text >> range.first >> range.second;) ranges.push_back(range);
    std::ranges::sort(ranges);
  }

  // Returns the first range of slices that no part has finished. It is empty if there is none.
  std::pair<std::int64_t, std::int64_t> find_missing_range() const {
    std::int64_t first_missing = 0;
    for (const auto& [begin, end] : ranges) {
      if (begin > first_missing) return {first_missing, begin};
      first_missing = std::max(first_missing, end);
    }
    return {first_missing, std::max(first_missing, slice_count)};
  }
};

}  // namespace

OutputStore::OutputStore(const fs::path& path, const WriteOptions& options, std::int64_t slice_count)
    : destination_(resolve_destination(path)),
      options_(options),
      slice_count_(slice_count),
      permission_limit_(options.rules.inputs, destination_) {
  if (fs::exists(destination_) && !fs::is_directory(destination_)) throw Error("the path is a file, not a directory");
  for (const fs::path& input : options.rules.inputs) {
    if (fs::exists(input) && is_within_directory(fs::canonical(input), destination_))
      throw Error("this would write over the input {}", input.string());
  }
  options.partition ? claim_for_job() : check_replaceable();
  // Parts are staged outside the store as well, where its readers do not list them.
  staging_.emplace(destination_.parent_path(), destination_.filename(), permission_limit_);
}

void OutputStore::check_replaceable() const {
  if (!fs::exists(destination_) || fs::is_empty(destination_)) return;
  if (!is_zarr_directory(destination_) && !fs::exists(destination_ / store_marker))
    throw Error("the directory is not empty and is not a Zarr store, so it is not replaced");
  if (!options_.rules.overwrite) throw OutputExistsError({Remedy::Kind::allow_overwrite}, "the output already exists");
}

File OutputStore::lock_job_marker() const {
  File marker(os::open_file(destination_ / store_marker, os::Access::open_or_create));
  os::lock_file(marker.get_descriptor(), true);
  return marker;
}

// The first part of a job to lock the marker removes the contents of any other store. A job's first file is its marker.
void OutputStore::claim_for_job() const {
  if (fs::create_directory(destination_)) permission_limit_.apply(destination_);
  if (!fs::is_empty(destination_) && !fs::exists(destination_ / store_marker)) check_replaceable();
  const File marker = lock_job_marker();
  const std::string owner_id = PartRecords(marker).job_id;
  if (owner_id == options_.partition->job_id) return;
  if (!owner_id.empty() && !options_.rules.overwrite) {
    throw OutputExistsError({Remedy::Kind::allow_overwrite},
                            "the store holds the parts of a job with other data or settings");
  }
  for (const std::string_view name : zarr_metadata_names) fs::remove(destination_ / name);
  for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(destination_), {})) {
    if (entry.filename() != store_marker) fs::remove_all(entry);
  }
  fs::resize_file(destination_ / store_marker, 0);
  marker.write(0, to_byte_span(std::format("{} {}\n", options_.partition->job_id, slice_count_)));
}

void OutputStore::commit() {
  const fs::path& staged = get_staged_path();
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(staged)) permission_limit_.apply(entry);
  if (options_.partition) return commit_part();
  if (os::rename_no_replace(staged, destination_)) return;
  check_replaceable();
  if (!fs::exists(destination_)) return fs::rename(staged, destination_);
  fs::permissions(staged, fs::status(destination_).permissions());
  permission_limit_.apply(staged);
  if (os::exchange_paths(staged, destination_)) return;
  // Without an atomic exchange, the old store moves aside. It takes the staged path, which is removed afterwards.
  const fs::path previous = staged.parent_path() / "previous";
  fs::rename(destination_, previous);
  fs::rename(staged, destination_);
  fs::rename(previous, staged);
}

void OutputStore::commit_part() const {
  const fs::path& staged = get_staged_path();
  const auto move_file = [&](const fs::path& path) {
    const fs::path target = destination_ / path.lexically_relative(staged);
    fs::create_directories(target.parent_path());
    fs::rename(path, target);
  };
  const File marker = lock_job_marker();
  if (PartRecords(marker).job_id != options_.partition->job_id) throw Error("another job has claimed the store");
  std::vector<fs::path> metadata_paths;
  for (const fs::path& path : std::vector<fs::path>(fs::recursive_directory_iterator(staged), {})) {
    if (!fs::is_directory(path)) path.filename() == "zarr.json" ? metadata_paths.push_back(path) : move_file(path);
  }
  marker.write(marker.size(), to_byte_span(std::format("{} {}\n", options_.partition->begin, options_.partition->end)));
  if (const auto [begin, end] = PartRecords(marker).find_missing_range(); begin < end) return;
  std::ranges::sort(metadata_paths);  // the levels, whose names are digits, precede the group
  std::ranges::for_each(metadata_paths, move_file);
}

void check_store_finished(const fs::path& directory) {
  if (!fs::exists(directory / store_marker)) return;
  const PartRecords records(File::open(directory / store_marker));
  if (const auto [begin, end] = records.find_missing_range(); begin < end) {
    throw Error("the store is unfinished: no part of its job has written slices {} to {} of {}", begin, end - 1,
                records.slice_count);
  }
}

}  // namespace clearslice::io
