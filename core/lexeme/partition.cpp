// Cuts the code points at every end of a range, then splits the pieces' classes set by set.
#include "lexeme/machine.h"

namespace mw {

Partition Partition::refine(const CharSet& usable, std::span<const CharSet> sets, bool keep_rest,
                            std::vector<std::vector<ClassId>>& members) {
  std::vector<u32> cuts{0, kCodePoints};
  const auto cut = [&](const CharSet& set) {
    for (const CharRange range : set) cuts.insert(cuts.end(), {range.first, range.last + 1});
  };
  cut(usable);
  std::ranges::for_each(sets, cut);
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());

  const auto for_each_piece = [&](const CharSet& set, auto visit) {
    std::size_t visited = 0;
    for (const CharRange range : set) {
      auto piece =
          static_cast<std::size_t>(std::ranges::lower_bound(cuts, range.first) - cuts.begin());
      for (; cuts[piece] <= range.last; ++piece, ++visited) visit(piece);
    }
    Meter::spend(1 + set.size() + visited / 2);
  };

  // Label 0 is for pieces in no set.
  struct Split {
    std::size_t by_set = SIZE_MAX;
    u32 into = 0;
  };
  std::vector<u32> labels(cuts.size());
  std::vector<Split> splits(1);
  for (std::size_t set = 0; set < sets.size(); ++set) {
    for_each_piece(sets[set], [&](std::size_t piece) {
      if (splits[labels[piece]].by_set != set) {
        splits[labels[piece]] = {set, size32(splits)};
        splits.emplace_back();
      }
      labels[piece] = splits[labels[piece]].into;
    });
  }

  Partition partition;
  std::vector<ClassId> class_of_label(splits.size(), kNoClass);
  for_each_piece(usable, [&](std::size_t piece) {
    if (labels[piece] == 0 && !keep_rest) return;
    ClassId& id = class_of_label[labels[piece]];
    if (id == kNoClass) {
      id = ClassId{size32(partition.sizes)};
      partition.sizes.push_back(0);
    }
    partition.sizes[id] += cuts[piece + 1] - cuts[piece];
    partition.spans.push_back({cuts[piece], cuts[piece + 1] - 1, id});
  });

  members.assign(sets.size(), {});
  for (std::size_t set = 0; set < sets.size(); ++set) {
    std::vector<ClassId>& classes = members[set];
    for_each_piece(sets[set], [&](std::size_t piece) {
      if (class_of_label[labels[piece]] != kNoClass)
        classes.push_back(class_of_label[labels[piece]]);
    });
    std::ranges::sort(classes);
    classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  }
  return partition;
}

}  // namespace mw
