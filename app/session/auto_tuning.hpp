#pragma once

#include <memory>
#include <optional>
#include <string>

#include "app/session/document.hpp"
#include "app/session/services.hpp"

// Automatic selection of a document's filter settings, and quality metrics of its result.
namespace clearslice {

std::string get_tuning_slot(const Document& document);

// Starts a job that chooses the sigmas missing from `initial`. A document's first filter is not an undo step.
void complete_filter(Services& services, const std::shared_ptr<Document>& document, const FilterSettings& initial);
// Starts a job that chooses all sigmas again. The noise is estimated in `flat_region`, if one is given.
void tune_filter(Services& services, const std::shared_ptr<Document>& document,
                 const std::optional<Measurement>& flat_region = {});

// Sets the filter of `document`. If `filter` has missing sigmas or names a new file, a job first tunes or validates it,
// and an error leaves the document unchanged.
void apply_filter(Services& services, const std::shared_ptr<Document>& document, const FilterSettings& filter);
// Applies the current filter with `member`, one of filter_path_members, set to `path`, which may be empty. The sigmas
// are chosen again if that changes the unit of sigma_range.
void set_filter_path(Services& services, const std::shared_ptr<Document>& document,
                     std::filesystem::path FilterSettings::* member, const std::filesystem::path& path);

// Starts a job that updates `document->noise_model`, if the settings on which it depends have changed.
void update_noise_model(Services& services, const std::shared_ptr<Document>& document);

// Updates the PSNR and SSIM of the active `document` for the displayed result, if it has a reference.
void update_scores(Services& services, const std::shared_ptr<Document>& document);

}  // namespace clearslice
