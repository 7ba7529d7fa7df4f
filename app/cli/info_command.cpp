#include "app/cli/file_commands.hpp"
#include "app/cli/file_options.hpp"
#include "app/cli/reports.hpp"
#include "core/base/text.hpp"
#include "core/image/statistics.hpp"
#include "pipeline/memory.hpp"
#include "pipeline/slabs.hpp"

namespace clearslice::cli {
namespace {

struct InfoRequest {
  std::filesystem::path path;
  ReadOptions read;
  std::vector<Probe> probes;
  bool prints_json = false;
};

Probe parse_probe(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ',');
  if (parts.size() != 2 && parts.size() != 3) throw UsageError("'{}' is not an index such as 10,20,5", text);
  return {{parse_integer(parts[0]), parse_integer(parts[1]), parts.size() == 3 ? parse_integer(parts[2]) : 0}};
}

void run_info(InfoRequest& request, const ProgressCallbacks& progress) {
  const std::unique_ptr<Reader> reader = open_reader(request.path, request.read, progress);
  const Header& header = reader->get_header();
  const glm::ivec3 size = header.size;
  for (const Probe& probe : request.probes) {
    if (glm::clamp(probe.index, glm::ivec3(0), size - 1) == probe.index) continue;
    throw UsageError("{}: --at {},{},{} is outside the image size {} x {} x {}", request.path.string(), probe.index.x,
                     probe.index.y, probe.index.z, size.x, size.y, size.z);
  }

  const DatasetInfo& info = reader->get_dataset_info();
  const SlabCosts costs{.source = header.channel_count * get_type_size(header.encoding.type),
                        .chunk_depth = info.chunk_size.z,
                        .held_bytes = info.buffer_bytes,
                        .scattered = info.has_interleaved_slices};
  SlabSequence slabs(size, make_box(size), {}, plan_slabs(size, costs, 1, get_default_memory_limit()), 0, size.z);
  Image slab_buffer(
      {.size = slabs.get_max_core_size(), .channel_count = header.channel_count, .encoding = header.encoding});
  MutableVolumeView voxels = slab_buffer.get_frame();
  ValueSummary values;
  while (const std::optional<Slab> slab = slabs.take_next()) {
    progress.report_progress(1.0 * slab->core.begin.z / size.z);
    voxels.size = slab->core.size();
    reader->read(0, slab->core, voxels);
    values.valid = merge_statistics(values.valid, compute_statistics(voxels));
    VolumeView unmasked = voxels;
    unmasked.encoding = {header.encoding.type, header.encoding.slope, header.encoding.intercept};
    values.finite = header.encoding.has_validity_rules() ? merge_statistics(values.finite, compute_statistics(unmasked))
                                                         : values.valid;
    for (Probe& probe : request.probes) {
      if (!slab->core.contains({probe.index, probe.index + 1})) continue;
      for (int channel = 0; channel < header.channel_count; ++channel)
        probe.values.push_back(voxels.at(probe.index - slab->core.begin, channel));
    }
  }
  if (header.frame_count > 1) {  // a truncated compressed file is detected only by reading its end
    voxels.size = {size.x, 1, 1};
    reader->read(header.frame_count - 1, {size - voxels.size, size}, voxels);
  }
  progress.report_progress(1);
  print_info(info, values, request.probes, request.prints_json);
}

}  // namespace

Command make_info_command() {
  const auto request = std::make_shared<InfoRequest>();
  const OptionGroup report_group{
      "Report",
      {make_path_argument("PATH", "A file, a directory or a sample: name", request->path),
       {.name = "--at",
        .syntax = "X,Y,Z",
        .help = "Also prints the value at this index, counted from 0",
        .set_value = [request](const std::string& text) { request->probes.push_back(parse_probe(text)); },
        .is_repeatable = true},
       {"--json", "", "Prints JSON", make_flag_setter(request->prints_json)}}};
  return {"info",
          "Describes a file or directory: size, type, geometry and values",
          {report_group, make_read_options(request->read)},
          [request](const ProgressCallbacks& progress) { run_info(*request, progress); }};
}

}  // namespace clearslice::cli
