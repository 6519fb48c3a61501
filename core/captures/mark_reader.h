// Finds where a text's captures begin and end. Masks know nothing of this.
//
// The grammar has a mark, a terminal of no width, on either side of each capture: 2i opens capture
// i and 2i + 1 closes it. A reading is a position together with the marks on the way to it. All
// readings advance in step, in order of preference, and of those that have the same future only
// the first is kept. So a byte costs the same however long the text is.
//
// A capture opens as late and closes as early as it can. At one offset the lower mark is preferred.
#pragma once

#include "parser/scanner.h"

namespace mw {

class MarkReader {
 public:
  struct Marks {
    std::vector<std::pair<u32, u32>> found;  // each mark, and its offset
    std::size_t settled;                     // how many of them all readings share
  };

  // The grammar must have been made with no vocabulary.
  explicit MarkReader(std::shared_ptr<const Grammar> grammar);
  MarkReader(const MarkReader&) = delete;

  // After false, or an error, there is no reading left.
  bool read(std::string_view bytes);
  // Of the preferred reading, without its first `skipped`. If `whole`, only those that are
  // complete count.
  std::optional<Marks> marks(bool whole, std::size_t skipped) const;

 private:
  enum TrailId : u32 { kNoMarks };

  struct Trail {
    TrailId before;
    u32 length;
    u32 mark;
    u32 offset;
  };

  struct Reading {
    Position position;
    TrailId trail;
  };

  void read_byte(u8 byte);
  void add_with_marks(Reading reading);
  void add_if_new(Reading reading);
  TrailId common_part(TrailId a, TrailId b) const;

  std::shared_ptr<const Grammar> grammar_;
  i64 states_left_;
  Scanner scanner_;
  std::string text_;
  std::vector<Trail> trails_{1};
  std::vector<Reading> readings_;
  // What the readings at this offset have met.
  FlatMap<u64, bool> met_sets_;
  FlatMap<std::array<u64, 3>, bool> met_threads_;
};

}  // namespace mw
