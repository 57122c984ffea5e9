package io.ringroute.internal.insight.advisor;

import io.ringroute.internal.insight.Deadline;
import io.ringroute.internal.insight.KeyMask;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.scatter.Outcome;
import io.ringroute.internal.topology.Secrets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Counts the records on each shard, and finds the largest partitions. The report names the shards that miss the time limit. */
public record StoredSize(Inspector inspector, KeyMask mask) {

    private static final int LARGEST = 10;

    /** The sizes of the entities. It is complete if none has a problem. */
    public record Report(boolean complete, List<EntitySize> entities) {}

    /**
     * One collection or table.
     *
     * @param records null unless every shard was counted
     * @param largest empty unless every shard answered
     */
    public record EntitySize(
            String entity,
            String store,
            @Nullable Long records,
            List<ShardSize> shards,
            List<PartitionSize> largest,
            List<String> problems) {}

    /** The records on one shard, or null if they could not be counted. */
    public record ShardSize(String name, @Nullable Long records) {}

    /** The records of one key on one shard. A split key may appear once for each of its shards. */
    public record PartitionSize(String key, String shard, long records) {}

    /** Reports on one entity, or on all if the name is null. */
    public Report report(@Nullable String entity, @Nullable String store) {
        Map<String, InspectedEntity> subjects = new TreeMap<>();
        inspector
                .subjects(entity, store)
                .forEach(each -> subjects.putIfAbsent(
                        TopologyRecord.keyId(
                                each.dataset().store(), each.dataset().name()),
                        each));
        return inspector.inTurn(deadline -> {
            // Every count comes first, since it is cheap beside the grouping.
            Map<InspectedEntity, List<Outcome<Long>>> counts = new LinkedHashMap<>();
            for (InspectedEntity subject : subjects.values()) {
                counts.put(
                        subject,
                        inspector.onEachShard(
                                subject,
                                deadline,
                                shard -> subject.reader().count(shard, subject.dataset(), deadline)));
            }
            List<EntitySize> sizes = new ArrayList<>();
            counts.forEach((subject, each) -> sizes.add(sizeOf(subject, each, deadline)));
            return new Report(sizes.stream().allMatch(size -> size.problems().isEmpty()), sizes);
        });
    }

    private EntitySize sizeOf(InspectedEntity subject, List<Outcome<Long>> counts, Deadline deadline) {
        List<String> problems = new ArrayList<>(problemsIn(counts));
        Long total = problems.isEmpty()
                ? counts.stream()
                        .mapToLong(count -> Objects.requireNonNull(count.value()))
                        .sum()
                : null;
        List<PartitionSize> largest = List.of();
        if (problems.isEmpty() && subject.dataset().key() != null) {
            List<Outcome<List<PartitionSize>>> groups =
                    inspector.onEachShard(subject, deadline, shard -> largestOn(shard, subject, deadline));
            problems.addAll(problemsIn(groups));
            if (problems.isEmpty()) {
                largest = groups.stream()
                        .flatMap(outcome -> Objects.requireNonNull(outcome.value()).stream())
                        .sorted(Comparator.comparingLong(PartitionSize::records).reversed())
                        .limit(LARGEST)
                        .toList();
            }
        }
        return new EntitySize(
                subject.dataset().label(),
                subject.dataset().store().id(),
                total,
                counts.stream()
                        .map(count -> new ShardSize(count.shard(), count.value()))
                        .toList(),
                largest,
                problems);
    }

    private List<PartitionSize> largestOn(String shard, InspectedEntity subject, Deadline deadline) {
        return subject.reader().largest(shard, subject.dataset(), subject.key(), LARGEST, deadline).stream()
                .map(group -> new PartitionSize(
                        mask.show(SampledValue.join(group.values().stream()
                                .map(value -> SampledValue.of(value == null ? "(none)" : value))
                                .toList())),
                        shard,
                        group.records()))
                .toList();
    }

    private static List<String> problemsIn(List<? extends Outcome<?>> outcomes) {
        return outcomes.stream()
                .flatMap(outcome -> Stream.ofNullable(outcome.failure()))
                .map(Secrets::describe)
                .toList();
    }
}
