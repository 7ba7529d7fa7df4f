#pragma once

#include "app/session/file_saver.hpp"

namespace clearslice::viewer {

// Draws the Copy and Save buttons, right-aligned on the current line.
void draw_table_buttons(Session& session, Table table, bool has_data);

}  // namespace clearslice::viewer
