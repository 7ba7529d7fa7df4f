#pragma once

#include "app/session/document.hpp"
#include "app/session/interaction_state.hpp"
#include "app/session/services.hpp"

namespace clearslice {

// Starts a job for each Analysis of the active `document` that is displayed and whose inputs have changed, and cancels
// those that are no longer needed.
void update_analyses(Services& services, const InteractionState& interaction,
                     const std::shared_ptr<Document>& document);

}  // namespace clearslice
