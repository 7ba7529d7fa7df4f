#include "core/base/error.hpp"

#include <new>

namespace clearslice {
namespace {

std::string format_mebibytes(std::size_t bytes) { return std::format("{}M", (bytes + (1 << 20) - 1) >> 20); }

}  // namespace

std::string Error::format_message(std::string_view format, std::format_args args) { return std::vformat(format, args); }

void Error::add_context(std::string_view context) { message_ = std::format("{}: {}", context, message_); }

MemoryLimitError::MemoryLimitError(std::string_view subject, std::size_t required_bytes)
    : Error({Remedy::Kind::increase_memory_limit, format_mebibytes(required_bytes)},
            "{} needs a memory limit of at least {}", subject, format_mebibytes(required_bytes)) {}

std::string get_error_message(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::bad_alloc&) {
    return "there is not enough memory";
  } catch (const std::exception& error) {
    return error.what();
  }
}

Remedy get_remedy(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error.get_remedy();
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace clearslice
