#pragma once

#include <memory>
#include <vector>

#include "app/session/document.hpp"

namespace clearslice {

// The open documents, in tab order. The active document is null or one of them.
class DocumentList {
 public:
  const std::vector<std::shared_ptr<Document>>& get_all() const { return documents_; }
  const std::shared_ptr<Document>& get_active() const { return active_; }
  std::size_t size() const { return documents_.size(); }
  bool contains(const std::shared_ptr<Document>& document) const;

  // Puts `document` at the index of `replaced` if that is in the list, and otherwise at the end.
  void insert(const std::shared_ptr<Document>& document, const std::shared_ptr<Document>& replaced);
  // Appends `document` first if it is not in the list.
  void activate(std::shared_ptr<Document> document);
  // Returns whether `document` was active. If so, the next document becomes active, or otherwise the previous one.
  bool remove(const Document& document);

 private:
  std::vector<std::shared_ptr<Document>> documents_;
  std::shared_ptr<Document> active_;
};

}  // namespace clearslice
