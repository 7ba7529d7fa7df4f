// denoise-example IN OUT: denoises a file in memory, with automatic settings.
#include <clearslice/clearslice.hpp>
#include <iostream>

int main(int argc, char** argv) {
  namespace api = clearslice::api;
  if (argc != 3) {
    std::cerr << "usage: denoise-example IN OUT\n";
    return 2;
  }
  try {
    const api::Image image = api::read_image(argv[1]);
    api::Options options;
    options.layout = image.layout;
    options.settings = api::choose_settings(image.array, options);
    for (const auto& [name, value] : options.settings) std::cout << name << " = " << value << '\n';
    api::denoise(image.array, image.array, options);
    api::write_image(argv[2], image.array, image.layout);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
