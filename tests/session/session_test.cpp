#include <gmock/gmock.h>

#include <random>
#include <semaphore>

#include "app/session/actions.hpp"
#include "app/session/document_loader.hpp"
#include "app/session/file_saver.hpp"
#include "core/base/text.hpp"
#include "core/cpu/denoise/engine.hpp"
#include "core/io/writer.hpp"
#include "tests/support/images.hpp"
#include "tests/support/temporary_directory.hpp"

namespace clearslice::test {
namespace {

using testing::HasSubstr;

// The faults that a test injects into the fake GPU.
struct InjectedFaults {
  std::atomic<bool> is_stalled = false;
  std::atomic<bool> is_lost = false;
  std::atomic<bool> is_starting = false;
};

class FaultyBackend : public Backend {
 public:
  explicit FaultyBackend(const InjectedFaults& faults) : faults_(faults) {}
  std::string get_name() const override { return "fake GPU"; }
  std::unique_ptr<FilterEngine> make_engine(void*) override { return std::make_unique<FaultyEngine>(faults_); }
  std::unique_ptr<DeviceVolume> load(const VolumeView& source, const Encoding& result) override {
    return cpu_->load(source, result);
  }

 private:
  struct FaultyEngine : cpu::Engine {
    explicit FaultyEngine(const InjectedFaults& injected) : faults(injected) {}
    void denoise(const Method& method, const DenoiseJob& job, const ProgressCallbacks& progress) override {
      while (faults.is_stalled) progress.throw_if_cancelled(), std::this_thread::yield();
      if (faults.is_lost) throw DeviceError("the GPU was disconnected");
      cpu::Engine::denoise(method, job, progress);
    }

    const InjectedFaults& faults;
  };

  const InjectedFaults& faults_;
  std::shared_ptr<Backend> cpu_ = open_backend({DeviceChoice::Kind::cpu}).backend;
};

// Runs a session's update and render loop without a window.
class SessionTest : public testing::Test {
 protected:
  void SetUp() override {
    const auto compute_speckle = [](glm::ivec3 index, int) { return (index.x * 7 + index.y * 13 + index.z * 29) % 31; };
    write_image(directory / "speckle.npy", make_image(make_image_header({30, 26, 22}), compute_speckle));
    session.interaction.canvas_size = canvas.get_header().size;
    preview.set_device({});
    open_documents(session, {{.path = directory / "speckle.npy", .filter = FilterSettings{{{1}}, {20}}}});
    wait_until_idle();
  }

  void run_until(const std::function<bool()>& is_done) {
    for (;; std::ignore = wake_signal.try_acquire_for(std::chrono::milliseconds(20))) {
      session.update(false);
      const PreviewRequest request = session.make_render_request();
      if (preview.needs_render(request)) preview.start_render(request, make_render_target(canvas));
      preview.wait_for_frame(std::chrono::hours(1));
      if (is_done()) return;
    }
  }
  void wait_until_idle() {
    run_until([this] { return session.services.jobs.is_idle() && preview.is_idle(session.make_render_request()); });
  }
  void wait_for_frame() {
    run_until([this] {
      return preview.get_frame().request == session.make_render_request() && !preview.get_frame().is_draft;
    });
  }
  std::vector<double> get_pixels() const { return get_physical_values(canvas.get_frame()); }
  Document& get_document() const { return session.get_document(); }

  TemporaryDirectory directory;
  InjectedFaults faults;
  Image canvas = make_blank_image({120, 100}, PixelFormat::rgba8, {});
  std::counting_semaphore<> wake_signal{0};
  Session session{[this] { wake_signal.release(); }, directory / "config",
                  [this](const DeviceChoice& choice) {
                    if (choice.kind == DeviceChoice::Kind::cpu) return open_backend(choice);
                    faults.is_starting.wait(true);
                    return OpenedBackend{std::make_unique<FaultyBackend>(faults), 0};
                  }};
  Preview& preview = session.services.preview;
};

TEST_F(SessionTest, PanesAreMarkedStaleWhileTheFilterIsPending) {
  const std::vector<double> previous_pixels = get_pixels();
  faults.is_stalled = true;
  get_document().set_filter({{{2}}, {50}});
  session.interaction.cursor = get_document().get_view().crosshair;
  wait_for_frame();
  EXPECT_EQ(preview.get_frame().panes.at(0).status, PaneStatus::outdated);
  EXPECT_EQ(get_pixels(), previous_pixels);
  EXPECT_FALSE(preview.get_frame().measurements.probe->after);

  get_document().get_view().invert = true;
  wait_for_frame();
  EXPECT_EQ(preview.get_frame().panes.at(0).status, PaneStatus::original);
  const std::vector<double> original_pixels = get_pixels();
  faults.is_stalled = false;
  wait_until_idle();
  EXPECT_EQ(preview.get_frame().panes.at(0).status, PaneStatus::current);
  EXPECT_NE(get_pixels(), original_pixels);
  session.interaction.is_original_key_down = true;
  wait_until_idle();
  EXPECT_EQ(get_pixels(), original_pixels);
}

TEST_F(SessionTest, PreviewOfPhotonCountsIsUnroundedLikeTheSavedFile) {
  std::mt19937 generator(1);
  write_image(directory / "counts.npy",
              make_image(make_image_header({160, 120, 1}, VoxelType::uint8), [&](glm::ivec3 index, int) {
                return std::poisson_distribution(index.y < 100 ? 0.3 : 0.1)(generator);
              }));
  open_documents(session, {{.path = directory / "counts.npy", .filter = FilterSettings{{{4}}, {20}}}});
  const auto probe_result = [&] {
    wait_until_idle();
    session.interaction.cursor = get_document().get_header().geometry.to_world({80, 50, 0});
    wait_until_idle();
    return preview.get_frame().measurements.probe.value().after.value().at(0);
  };
  EXPECT_EQ(probe_result(), 0);
  get_document().set_filter({.method = MethodKind::bm4d});
  EXPECT_NEAR(probe_result(), 0.3, 0.1);
}

TEST_F(SessionTest, CopiedCommandUsesTheSeriesNameIfItIsUnique) {
  get_document().read.series = "1.2";
  get_document().dataset_info.series = {{1, "1.2", "Soft 1mm"}, {2, "1.3", "Bone"}};
  run_action(session, find_action("copy-command"));
  EXPECT_THAT(*session.interaction.clipboard, HasSubstr(" --series 'Soft 1mm' "));
  get_document().dataset_info.series[1].name = "Soft 1mm";
  run_action(session, find_action("copy-command"));
  EXPECT_THAT(*session.interaction.clipboard, HasSubstr(" --series 1.2 "));
}

TEST_F(SessionTest, ReopeningPreservesFilterAndMeasurements) {
  const auto reopen_with = [&](const ReadOptions& options) {
    wait_until_idle();
    prompt_for_read_options(session);
    session.interaction.prompts.read_prompts.back().accept(options);
    wait_until_idle();
  };
  const FilterSettings tuned{.sigma_space = {{2}}, .sigma_range = {50}, .iterations = 2};
  get_document().set_filter(tuned);
  get_document().get_view().measurements = {{MeasurementKind::line, {1, 2, 3}, {4, 6, 3}}};
  reopen_with({.spacing = {2, 2, 5}, .spacing_unit = LengthUnit::um});
  EXPECT_EQ(get_document().get_header().geometry.spacing.z, 5);
  EXPECT_EQ(get_document().settings.filter, tuned);
  EXPECT_EQ(get_document().get_view().measurements.at(0).to, glm::dvec3(8, 12, 15));
  EXPECT_EQ(session.documents.size(), 1);

  reopen_with({.axes = "tyx"});
  EXPECT_EQ(get_document().get_header().frame_count, 22);
  ASSERT_EQ(session.documents.size(), 2);
  EXPECT_EQ(session.documents.get_all()[0]->settings.filter, tuned);
}

TEST_F(SessionTest, FallsBackToTheCpuAfterAGpuError) {
  const std::vector<double> expected = get_pixels();
  get_document().set_filter({{{2}}, {50}});
  wait_until_idle();
  faults.is_lost = true;
  get_document().undo();
  wait_until_idle();
  EXPECT_FALSE(preview.get_device()->cuda_index);
  EXPECT_THAT(preview.get_device()->cpu_reason, HasSubstr("disconnected"));
  EXPECT_EQ(session.services.notices.get_total_count(), 1);
  EXPECT_EQ(get_pixels(), expected);
}

TEST_F(SessionTest, RendersOnTheCpuUntilTheGpuHasStarted) {
  const std::vector<double> expected = get_pixels();
  canvas = make_blank_image(canvas.get_header().size, PixelFormat::rgba8, {});
  faults.is_starting = true;
  preview.start_device({});
  run_until([&] { return preview.get_device() && get_pixels() == expected; });
  EXPECT_FALSE(preview.get_device()->cuda_index);
  EXPECT_EQ(preview.get_device_choice().kind, DeviceChoice::Kind::automatic);
  faults.is_starting = false;
  faults.is_starting.notify_all();
  wait_until_idle();
  EXPECT_TRUE(preview.get_device()->cuda_index);
  EXPECT_EQ(get_pixels(), expected);
}

TEST_F(SessionTest, UndoPreservesTheCrosshairPosition) {
  run_action(session, find_action("invert"));
  wait_until_idle();
  run_action(session, find_action("next-slice"));
  const glm::dvec3 moved = get_document().get_view().crosshair;
  wait_until_idle();
  run_action(session, find_action("undo"));
  EXPECT_FALSE(get_document().get_view().invert);
  EXPECT_EQ(get_document().get_view().crosshair, moved);
  EXPECT_FALSE(is_enabled(session, find_action("undo")));
}

TEST_F(SessionTest, QuitWaitsForASaveAndIsCancelledIfItFails) {
  for (const bool should_fail : {true, false}) {
    std::binary_semaphore can_finish(0);
    save_file(session, directory / "slow.txt",
              [&](const std::filesystem::path& path, const OutputRules& rules, const ProgressCallbacks&) {
                can_finish.acquire();
                if (should_fail) throw Error("the disk is full");
                write_whole_file(path, "whole", rules);
                return path;
              });
    session.request_quit();
    session.update(false);
    EXPECT_FALSE(session.interaction.should_quit);
    can_finish.release();
    wait_until_idle();
    EXPECT_EQ(session.interaction.should_quit, !should_fail);
  }
  EXPECT_EQ(read_file(directory / "slow.txt"), "whole");
}

TEST_F(SessionTest, NewJobCancelsOlderJobsInItsSlotWithoutANotice) {
  std::vector<int> finished;
  for (int index = 0; index < 4; ++index) {
    session.services.jobs.start(
        {.slot = "one", .work = [&finished, index](const ProgressCallbacks& progress) -> Job::Completion {
           while (index < 3 && !progress.is_cancelled()) std::this_thread::yield();
           return [&finished, index] { finished.push_back(index); };
         }});
  }
  wait_until_idle();
  EXPECT_EQ(finished, std::vector{3});
  EXPECT_EQ(session.services.notices.get_total_count(), 0);
}

TEST(Notices, AnErrorIncludesTheAdviceForItsRemedy) {
  Notices notices;
  notices.try_run([] { throw Error({Remedy::Kind::set_axes, "tyx"}, "the axes are ambiguous"); });
  notices.try_run([] { throw Error("the disk is full"); });
  EXPECT_EQ(notices.get_visible().at(0).text,
            "the axes are ambiguous; set the axes to tyx under File > Axes and voxel size");
  EXPECT_EQ(notices.get_visible().at(1).text, "the disk is full");
}

TEST(Preferences, InvalidFileYieldsDefaultsAndAnErrorNotice) {
  const TemporaryDirectory config;
  write_preferences(config / "preferences.json", {.text_scale = 1.5, .recent = {"/a \"b\".nii"}});
  EXPECT_EQ(Session([] {}, config.get_path()).services.preferences,
            (Preferences{.text_scale = 1.5, .recent = {"/a \"b\".nii"}}));
  for (const char* invalid_json : {"{\"text_scale\": 1.", "{\"recent\": 3}", ""}) {
    write_file(config / "preferences.json", invalid_json);
    const Session session([] {}, config.get_path());
    EXPECT_EQ(session.services.preferences, Preferences{});
    EXPECT_THAT(session.services.notices.get_visible().at(0).text, HasSubstr("preferences.json is damaged"));
  }
}

TEST(Actions, IdsAndShortcutsAreUnique) {
  std::set<std::string_view> used;
  for (const ActionGroup& group : get_action_groups()) {
    for (const Action& action : group.actions) {
      EXPECT_TRUE(used.insert(action.id).second) << action.id;
      for (const std::string_view key : split(action.keys, ' ')) EXPECT_TRUE(used.insert(key).second) << key;
    }
  }
}

}  // namespace
}  // namespace clearslice::test
