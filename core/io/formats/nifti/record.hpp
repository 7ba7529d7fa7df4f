#pragma once

#include <glm/mat3x3.hpp>
#include <string>

#include "core/io/base/samples.hpp"

namespace clearslice::io::nifti {

struct FieldLocation {
  int offset;
  VoxelType type;
};

// The location of a header field in NIfTI-1 and in NIfTI-2.
struct Field {
  FieldLocation nifti_1;
  FieldLocation nifti_2;
  int count = 1;
};

using enum VoxelType;
constexpr Field header_bytes{{0, int32}, {0, int32}};
constexpr Field dim_info{{39, uint8}, {524, uint8}};
constexpr Field dim{{40, int16}, {16, int64}, 8};
constexpr Field intent_parameters{{56, float32}, {80, float64}, 3};
constexpr Field intent_code{{68, int16}, {504, int32}};
constexpr Field datatype{{70, int16}, {12, int16}};
constexpr Field bitpix{{72, int16}, {14, int16}};
constexpr Field slice_start{{74, int16}, {224, int64}};
constexpr Field pixdim{{76, float32}, {104, float64}, 8};
constexpr Field vox_offset{{108, float32}, {168, int64}};
constexpr Field scl_slope{{112, float32}, {176, float64}};
constexpr Field scl_inter{{116, float32}, {184, float64}};
constexpr Field slice_end{{120, int16}, {232, int64}};
constexpr Field slice_code{{122, uint8}, {496, int32}};
constexpr Field xyzt_units{{123, uint8}, {500, int32}};
constexpr Field cal_max{{124, float32}, {192, float64}};
constexpr Field cal_min{{128, float32}, {200, float64}};
constexpr Field slice_duration{{132, float32}, {208, float64}};
constexpr Field toffset{{136, float32}, {216, float64}};
constexpr Field descrip{{148, uint8}, {240, uint8}, 80};
constexpr Field qform_code{{252, int16}, {344, int32}};
constexpr Field sform_code{{254, int16}, {348, int32}};
constexpr Field quatern{{256, float32}, {352, float64}, 3};
constexpr Field qoffset{{268, float32}, {376, float64}, 3};
constexpr Field srow{{280, float32}, {400, float64}, 12};
constexpr Field intent_name{{328, uint8}, {508, uint8}, 16};
constexpr Field magic{{344, uint8}, {4, uint8}, 4};

constexpr int version_1_bytes = 348;
constexpr int version_2_bytes = 540;

// Indexed by VoxelType.
constexpr std::array datatypes{2, 256, 512, 4, 768, 8, 1280, 1024, 16, 64};
constexpr int rgb_datatype = 128;
constexpr int rgba_datatype = 2304;

constexpr int label_intent = 1002;
constexpr int neuroname_intent = 1003;
constexpr int displacement_intent = 1006;  // vectors are in RAS coordinates
constexpr int vector_intent = 1007;        // coordinates depend on the writer; ITK uses LPS
constexpr int rgb_intent = 2003;
constexpr int rgba_intent = 2004;

// Markers stored in intent_name for properties that have no NIfTI field.
constexpr std::string_view no_patient_marker = "xyz;";
constexpr std::string_view separate_marker = "sep;";
constexpr std::string_view colour_marker = "rgb;";
constexpr std::string_view alpha_marker = "alpha;";

// A complete NIfTI-1 or NIfTI-2 header in either byte order.
struct Record {
  std::string bytes;

  bool is_big_endian() const { return bytes[0] == 0 && bytes[3] != 0; }
  bool is_version_2() const { return load_scalar<std::int32_t>(bytes, 0, is_big_endian()) == version_2_bytes; }
  FieldLocation get_location(const Field& field) const { return is_version_2() ? field.nifti_2 : field.nifti_1; }

  double get(const Field& field, int index = 0) const {
    const FieldLocation location = get_location(field);
    return visit_type(location.type, [&]<class T>(T) {
      return static_cast<double>(load_scalar<T>(bytes, location.offset + index * sizeof(T), is_big_endian()));
    });
  }
  void set(const Field& field, double value, int index = 0) {
    const FieldLocation location = get_location(field);
    visit_type(location.type,
               [&]<class T>(T) { store_scalar(bytes, location.offset + index * sizeof(T), to_stored<T>(value)); });
  }
  glm::dvec3 get_vector(const Field& field, int first = 0, int step = 1) const {
    return {get(field, first), get(field, first + step), get(field, first + 2 * step)};
  }
  std::string get_text(const Field& field) const {
    const std::string padded = bytes.substr(get_location(field).offset, field.count);
    return padded.substr(0, padded.find('\0'));
  }
  void set_text(const Field& field, std::string_view text) {
    text.copy(&bytes[get_location(field).offset], field.count - 1);
  }
};

}  // namespace clearslice::io::nifti
