#include "core/io/derived_header.hpp"

#include <tiff.h>

#include "core/image/crop.hpp"
#include "core/io/base/source_details.hpp"
#include "core/io/formats/dicom/series.hpp"
#include "core/io/formats/nifti/record.hpp"

namespace clearslice {
namespace {

// The order and timing of the slices would refer to other slices.
void remove_slice_timing(SourceDetails& details) {
  if (details.nifti_header.empty()) return;
  io::nifti::Record record{details.nifti_header};
  for (const auto& field : {io::nifti::slice_start, io::nifti::slice_end, io::nifti::slice_code}) record.set(field, 0);
  details.nifti_header = record.bytes;
  const auto has_timing = [](const auto& sidecar) { return sidecar.second.contains("\"SliceTiming\""); };
  if (std::erase_if(details.sidecars, has_timing) == 0) return;
  for (SourceDetails::Item& item : details.items) {
    if (item.description.contains(".json")) item.kept_by = "";
  }
}

}  // namespace

Header make_cropped_output_header(const Header& header, const Box& box) {
  if (box.size() == header.size) return header;
  SourceDetails details = get_details(header);
  details.exr.reset();
  details.ome_xml.clear();
  details.mrc_extended_header.clear();
  details.slices.clear();
  details.tiff_page_count = 0;
  std::erase_if(details.tiff_tags, [](const auto& entry) {
    return entry.first != TIFFTAG_PHOTOMETRIC && entry.first != TIFFTAG_EXTRASAMPLES && entry.first != TIFFTAG_COLORMAP;
  });
  details.geometry.spacing = glm::dvec3(0);  // equals no header's geometry, so encoders derive their fields again
  for (SourceDetails::Item& item : details.items) {
    if (item.kept_by.starts_with("tif") || item.kept_by.starts_with("ome") || item.kept_by.starts_with("exr") ||
        item.kept_by.starts_with("mrc"))
      item.kept_by = "";
  }
  if (box.size().z < header.size.z) remove_slice_timing(details);
  Header cropped = crop_header(header, box);
  if (auto series = io::crop_series(header, box)) {
    details.dicom = std::move(series);
    details.geometry = cropped.geometry;
  }
  cropped.source_details = std::make_shared<SourceDetails>(std::move(details));
  return cropped;
}

Header make_remapped_output_header(Header header, const Encoding& encoding) {
  SourceDetails details{.items = get_details(header).items};
  for (SourceDetails::Item& item : details.items) item.kept_by = "";
  header.source_details = std::make_shared<SourceDetails>(std::move(details));
  header.encoding = encoding;
  header.display_range.reset();
  for (ChannelStyle& style : header.channel_styles) style.range.reset();
  header.is_hounsfield = false;
  return header;
}

}  // namespace clearslice
