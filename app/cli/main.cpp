#include "app/cli/command.hpp"
#include "app/cli/devices_command.hpp"
#include "app/cli/file_commands.hpp"
#include "app/cli/view_commands.hpp"
#include "app/cli/viewer_command.hpp"

int main(int argc, char** argv) {
  using namespace clearslice::cli;
  const std::vector<Command> commands{make_launcher_command(argv), make_info_command(),    make_filter_command(),
                                      make_noise_command(),        make_convert_command(), make_threshold_command(),
                                      make_slice_command(),        make_render_command(),  make_devices_command()};
  return run_command_line(commands, argc, argv);
}
