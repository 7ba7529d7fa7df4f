#pragma once

#include <cstddef>
#include <deque>
#include <utility>

namespace clearslice {

// An undo and redo history that stores complete copies of a small state.
template <class State>
class History {
 public:
  History(State initial = {}) : states_{std::move(initial)} {}

  // Appends `state` as an undo step, unless it equals the current state. Discards the redo steps.
  void record(const State& state) {
    if (state == states_[position_]) return;
    states_.resize(position_ + 1);
    states_.push_back(state);
    if (states_.size() > max_steps) states_.pop_front();
    position_ = states_.size() - 1;
  }

  bool can_undo() const { return position_ > 0; }
  bool can_redo() const { return position_ + 1 < states_.size(); }
  const State& undo() { return states_[can_undo() ? --position_ : position_]; }
  const State& redo() { return states_[can_redo() ? ++position_ : position_]; }

 private:
  static constexpr std::size_t max_steps = 500;

  std::deque<State> states_;
  std::size_t position_ = 0;
};

}  // namespace clearslice
