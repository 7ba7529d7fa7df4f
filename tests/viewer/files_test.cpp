
#include <csignal>

#include "core/io/reader.hpp"
#include "core/io/writer.hpp"
#include "tests/support/images.hpp"
#include "tests/support/program.hpp"
#include "tests/viewer/window_test.hpp"

namespace clearslice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class FileHandling : public WindowTest {
 protected:
  void start_with_ball() { open_ball("--sigma-space 1 --sigma-range 30"); }
  void open_file(const std::string& name) {
    press_keys("ctrl+o");
    type_text(name);
  }
};

TEST_F(FileHandling, OpensByDialogAndDropAndKeepsDocumentsAfterReadError) {
  write_image(directory / "flat.png",
              make_image(make_image_header({30, 20, 1}, VoxelType::uint8), [](glm::ivec3, int) { return 9; }));
  start_with_ball();
  write_file(directory / "truncated.nii", read_file(directory / "ball.nii").substr(0, 2000));
  const Image ball = capture_widget("pane 0");
  open_file("truncated.nii");
  EXPECT_THAT(get_state("notices"), HasSubstr("truncated.nii"));
  EXPECT_EQ(compute_max_difference(capture_widget("pane 0"), ball), 0);

  screen->drop_file(directory / "flat.png");
  wait_until_idle();
  EXPECT_EQ(get_state("size"), "30,20,1");
  press_keys("ctrl+Tab");
  EXPECT_EQ(compute_max_difference(capture_widget("pane 0"), ball), 0);
  press_keys("ctrl+w");
  press_keys("ctrl+w");
  EXPECT_EQ(get_state("documents"), "0");
  click("ball.nii");
  EXPECT_EQ(get_state("size"), "48,40,32");
  EXPECT_THAT(read_file(state_directory / "clearslice/preferences.json"), HasSubstr("flat.png"));
}

TEST_F(FileHandling, RawFilePromptsForLayoutUntilSizeMatches) {
  write_file(directory / "block.raw", std::string(std::size_t{2} * 20 * 10 * 5, '\1'));
  start_viewer({"block.raw"});
  fill_field("Size", "20x10x50");
  click("Type");
  click("Uint16");
  click("Open");
  EXPECT_EQ(get_state("documents"), "0");
  fill_field("Size", "20x10x5");
  click("Open");
  EXPECT_EQ(get_state("size"), "20,10,5");
  move_mouse(get_widget_centre("pane 0"));
  EXPECT_THAT(get_numbers("probe"), ElementsAre(257));

  click("File menu");
  click("Axes and voxel size…");
  fill_field("Spacing", "2mm");
  EXPECT_EQ(get_state("documents"), "1");
  EXPECT_THAT(get_numbers("crosshair"), ElementsAre(20, 10, 4));
}

TEST_F(FileHandling, DirectoryWithMultipleSeriesPromptsForSelection) {
  std::filesystem::create_directory(directory / "study");
  for (const int slice_count : {5, 3}) {
    Header header = make_image_header({16, 12, slice_count}, VoxelType::int16);
    header.geometry.is_patient_space = true;
    header.geometry.unit = LengthUnit::mm;
    write_image(directory / "study" / std::to_string(slice_count),
                make_image(header, [](glm::ivec3 index, int) { return index.x; }), {.format = "dcm"});
  }
  start_viewer({"study"});
  click("Series 2");
  click("Open");
  EXPECT_EQ(get_state("size"), "16,12,3");
}

TEST_F(FileHandling, SavedDataMatchesCopiedCommandAndOverwriteRequiresConfirmation) {
  start_with_ball();
  fill_field("Sigma guide value", "0.7");
  write_file(directory / "out.nrrd", "existing");
  press_keys("ctrl+s");
  type_text("out.nrrd");
  click("Cancel");
  EXPECT_EQ(read_file(directory / "out.nrrd"), "existing");
  press_keys("ctrl+s");
  type_text("out.nrrd");
  click("Replace");
  press_keys("ctrl+shift+c");
  const std::string command = screen->read_clipboard();
  EXPECT_THAT(command, HasSubstr("--sigma-guide 0.7"));
  const std::string path = "PATH=" + get_program_path("").string() + ":/usr/bin:/bin";
  ASSERT_EQ(run_program({"env", "-C", directory.get_path(), path, "sh", "-c", command}).exit_code, 0);
  EXPECT_THAT(get_physical_values(read_image(directory / "out.nrrd").get_frame()),
              testing::Pointwise(testing::DoubleNear(is_on_gpu()),
                                 get_physical_values(read_image(directory / "ball-filtered.nii").get_frame())));

  const std::string input = read_file(directory / "ball.nii");
  press_keys("ctrl+s");
  type_text("ball.nii");
  EXPECT_THAT(get_state("notices"), HasSubstr("input"));
  EXPECT_EQ(read_file(directory / "ball.nii"), input);
}

TEST_F(FileHandling, UsesNativeFileDialogWhenAvailable) {
  write_ball(directory / "other one.nii");
  write_file(state_directory / "clearslice/preferences.json", "{}");
  write_file(state_directory / "zenity", "#!/bin/sh\necho \"$PWD/other one.nii\"\n");
  std::filesystem::permissions(state_directory / "zenity", std::filesystem::perms::owner_all);
  start_viewer({write_ball(directory / "ball.nii")},
               {"PATH=" + state_directory.get_path().string(), "KDE_FULL_SESSION="});
  press_keys("ctrl+o");
  EXPECT_EQ(get_state("document"), "other one.nii");
}

TEST_F(FileHandling, OffersWorkspaceRecoveryAfterCrash) {
  start_with_ball();
  fill_field("Sigma range value", "77");
  const auto recovery_path = state_directory / "clearslice/recovery" / (std::to_string(viewer->get_pid()) + ".json");
  wait_until("the recovery workspace to be saved",
             [&] { return std::filesystem::exists(recovery_path) && read_file(recovery_path).contains("\"77\""); });
  viewer->stop_process(reproc::stop::kill);
  start_with_ball();
  click("Restore");
  EXPECT_EQ(get_state("sigma-range"), "77");
  EXPECT_EQ(quit_viewer(), 0);
  start_with_ball();
  EXPECT_EQ(get_state("notice-count"), "0");
}

TEST_F(FileHandling, ClosingPromptsForUnsavedMeasurements) {
  open_ball("--measure box:-9,-9,0:9,9,0:noise");
  for (const char* keys : {"ctrl+w", "ctrl+q"}) {
    press_keys(keys);
    EXPECT_FALSE(get_state("at Discard").empty()) << keys;
    press_keys("Escape");
    EXPECT_EQ(get_state("documents"), "1");
  }
  press_keys("ctrl+w");
  click("Save workspace…");
  type_text("saved.json");
  EXPECT_EQ(get_state("documents"), "0");
  EXPECT_THAT(read_file(directory / "saved.json"), HasSubstr("noise"));
  start_viewer({"saved.json"});
  EXPECT_EQ(quit_viewer(), 0) << "quitting must not prompt when the measurements are saved";
}

TEST_F(FileHandling, RestoresAllTabsAfterTerminationSignal) {
  for (const int signal : {SIGTERM, SIGHUP}) {
    start_viewer(
        {write_ball(directory / "a.nii"), write_ball(directory / "b.nii"), "--measure", "box:-9,-9,0:9,9,0:noise"});
    kill(viewer->get_pid(), signal);
    wait_until("the viewer to exit", [&] { return viewer->poll_exit_code().has_value(); });
    start_viewer({"sample:head"});
    click("Restore");
    EXPECT_EQ(get_state("documents"), "3");
    press_keys("ctrl+w");
    EXPECT_FALSE(get_state("at Discard").empty()) << "the restored measurements are still unsaved";
    std::filesystem::remove(directory / "a.nii");
    std::filesystem::remove(directory / "b.nii");
  }
}

TEST_F(FileHandling, ContactSheetOpensWhenWindowIsTooSmallForPanes) {
  open_ball("--window 800x500 --ui-scale 2.5");
  move_mouse({400, 250});
  press_keys("g");
  press_keys("Escape");
  EXPECT_EQ(quit_viewer(), 0);
}

TEST_F(FileHandling, StaleWaylandDisplayFallsBackToX11) {
  start_viewer({write_ball(directory / "ball.nii")}, {"WAYLAND_DISPLAY=wayland-stale", "XDG_SESSION_TYPE=wayland",
                                                      "XDG_RUNTIME_DIR=" + state_directory.get_path().string()});
  EXPECT_EQ(get_state("document"), "ball.nii");
}

TEST(Headless, WritesSampleToUniquePathWithoutArgumentsAndRejectsInputPath) {
  const TemporaryDirectory directory;
  write_file(directory / "clearslice-001.png", "existing");
  std::vector<std::string> command{"env",     "-C", directory.get_path(), "-u",
                                   "DISPLAY", "-u", "WAYLAND_DISPLAY",    get_program_path("clearslice")};
  const ProcessResult result = run_program(command);
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_EQ(result.out, "clearslice-002.png\n");
  EXPECT_THAT(result.err, HasSubstr("no display"));
  EXPECT_EQ(read_file(directory / "clearslice-001.png"), "existing");
  EXPECT_EQ(read_image(directory / "clearslice-002.png").get_header().size.x, 1600);

  command.emplace_back("clearslice-002.png");
  EXPECT_EQ(run_program(command).exit_code, 1);
  command.back() = "fliter";
  EXPECT_EQ(run_program(command).exit_code, 2);
  EXPECT_THAT(run_program({"ldd", get_program_path("clearslice")}).out, testing::Not(HasSubstr("libGL")));
}

}  // namespace
}  // namespace clearslice::test
