// Binds include/clearslice. The functions of the package prepare their arguments and call these.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <clearslice/clearslice.hpp>
#include <format>

namespace {

namespace nb = nanobind;
namespace api = clearslice::api;

using Tensor = nb::ndarray<nb::ro>;

// In the order of api::ScalarType.
constexpr std::array dtypes{nb::dtype<std::uint8_t>(),  nb::dtype<std::int8_t>(),   nb::dtype<std::uint16_t>(),
                            nb::dtype<std::int16_t>(),  nb::dtype<std::uint32_t>(), nb::dtype<std::int32_t>(),
                            nb::dtype<std::uint64_t>(), nb::dtype<std::int64_t>(),  nb::dtype<float>(),
                            nb::dtype<double>()};

// A boolean array is read as bytes.
api::Array to_array(const Tensor& tensor) {
  const auto dtype = std::ranges::find(dtypes, tensor.dtype() == nb::dtype<bool>() ? dtypes[0] : tensor.dtype());
  if (dtype == dtypes.end()) throw nb::type_error("the array's dtype is not an integer type, float32 or float64");
  api::Array array{tensor.data(),
                   static_cast<api::ScalarType>(dtype - dtypes.begin()),
                   {tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim()},
                   {tensor.stride_ptr(), tensor.stride_ptr() + tensor.ndim()}};
  const int device = tensor.device_type();
  if (device == nb::device::cuda::value || device == nb::device::cuda_managed::value) {
    array.cuda_device = tensor.device_id();
  } else if (device != nb::device::cpu::value && device != nb::device::cuda_host::value) {
    throw nb::type_error(
        std::format("the array is on DLPack device type {}, expected the CPU or CUDA", device).c_str());
  }
  return array;
}

// The callbacks run without the GIL, so they take it. `progress` must outlive them.
api::Callbacks make_callbacks(nb::handle progress) {
  const auto on_progress = [progress](double fraction) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(fraction);
    return true;
  };
  const auto on_notice = [](const std::string& message) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_WarnFormat(PyExc_UserWarning, 2, "%s", message.c_str()) != 0) throw nb::python_error();
  };
  return {on_progress, on_notice};
}

// api::Options, with the Python objects that it refers to.
struct Call {
  api::Options options;
  std::optional<Tensor> mask;
  std::optional<Tensor> guide;
  nb::object progress;
};

void construct_call(Call* call, const api::Layout& layout, const api::Settings& settings,
                    const std::optional<Tensor>& mask, const std::optional<Tensor>& guide, const std::string& device,
                    std::uintptr_t stream, bool waits, const nb::object& progress) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python passes a stream as an integer
  void* const handle = reinterpret_cast<void*>(stream);
  new (call) Call{{layout, settings, mask.transform(to_array), guide.transform(to_array), device, handle, waits,
                   make_callbacks(progress)},
                  mask,
                  guide,
                  progress};
}

template <class Function>
auto run_without_gil(const Function& function) {
  const nb::gil_scoped_release release;
  return function();
}

nb::tuple read_image(const std::filesystem::path& path, const api::Settings& settings) {
  const api::Callbacks callbacks = make_callbacks(Py_None);
  const api::Image image = run_without_gil([&] { return api::read_image(path, settings, callbacks); });
  const nb::capsule owner(new std::shared_ptr(image.memory),
                          [](void* memory) noexcept { delete static_cast<std::shared_ptr<void>*>(memory); });
  const std::vector<std::size_t> shape(image.array.shape.begin(), image.array.shape.end());
  return nb::make_tuple(nb::ndarray<nb::numpy>(const_cast<void*>(image.array.data), shape.size(), shape.data(), owner,
                                               nullptr, dtypes[static_cast<std::size_t>(image.array.type)]),
                        image.layout);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming, performance-unnecessary-value-param): nanobind's macro
NB_MODULE(_core, module) {
  using nb::arg;
  const nb::exception<api::FileError> file_error(module, "FileError", PyExc_OSError);
  nb::class_<api::Layout>(module, "Layout")
      .def(nb::init<>())
      .def(nb::init<const api::Layout&>())
      .def_rw("axes", &api::Layout::axes)
      .def_rw("spacing", &api::Layout::spacing)
      .def_rw("unit", &api::Layout::unit)
      .def_rw("origin", &api::Layout::origin)
      .def_rw("direction", &api::Layout::direction)
      .def("list_metadata", [](const api::Layout& layout) {
        return layout.source ? api::list_metadata(*layout.source) : std::vector<std::pair<std::string, std::string>>{};
      });
  nb::class_<Call>(module, "Call")
      .def("__init__", construct_call, arg(), arg(), arg().none(), arg().none(), arg(), arg(), arg(), arg().none());
  module.def(
      "denoise",
      [](const Tensor& input, const Tensor& output, const Call& call) {
        run_without_gil([&, from = to_array(input), to = to_array(output)] { api::denoise(from, to, call.options); });
      },
      arg().noconvert(), arg().noconvert(), arg());
  module.def("choose_settings", [](const Tensor& input, const Call& call) {
    return run_without_gil([&, array = to_array(input)] { return api::choose_settings(array, call.options); });
  });
  module.def("estimate_noise", [](const Tensor& input, const Call& call) {
    return run_without_gil([&, array = to_array(input)] { return api::estimate_noise(array, call.options); });
  });
  module.def("read_image", read_image);
  module.def("write_image",
             [](const std::filesystem::path& path, const Tensor& input, const api::Layout& layout, bool overwrite) {
               run_without_gil([&, array = to_array(input), callbacks = make_callbacks(Py_None)] {
                 api::write_image(path, array, layout, overwrite, callbacks);
               });
             });
  module.def("release_memory", api::release_memory, "Frees the GPU scratch memory that is kept between calls.");
  module.def("list_filter_options", api::list_filter_options);
}
