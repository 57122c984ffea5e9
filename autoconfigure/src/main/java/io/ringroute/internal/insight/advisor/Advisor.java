package io.ringroute.internal.insight.advisor;

import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.insight.Deadline;
import io.ringroute.internal.insight.Figures;
import io.ringroute.internal.insight.InsightProperties;
import io.ringroute.internal.insight.KeyMask;
import io.ringroute.internal.insight.advisor.Sample.Partition;
import io.ringroute.internal.insight.advisor.Sample.Row;
import io.ringroute.internal.insight.load.LiveLoad;
import io.ringroute.internal.insight.load.LoadSlice;
import io.ringroute.internal.insight.load.QueryShape;
import io.ringroute.internal.placement.Placement;
import io.ringroute.internal.placement.PlacementRules;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Judges a key by a sample of the real data and the queries seen lately. */
public record Advisor(
        Inspector inspector,
        TopologyKeeper keeper,
        long mergeMemory,
        LiveLoad load,
        InsightProperties settings,
        KeyMask mask) {

    private static final int DEFAULT_SAMPLE = 50_000;
    private static final int TOP_VALUES = 10;
    private static final int MAX_SHARDS = 256;

    /** From this chance up, a shard's records are streamed and picked here, which is exact and repeatable. */
    private static final double SCAN_ABOVE = 0.05;

    /** The number of shards to judge a key on while there is only one, on which every key would look even. */
    private static final int IMAGINED_SHARDS = 4;

    /** A request's parameters, as text. All but the entity may be left out. */
    public record Question(
            @Nullable String entity,
            @Nullable String store,
            @Nullable String key,
            @Nullable String split,
            @Nullable String time,
            @Nullable String shards,
            @Nullable String sample) {}

    /** Refuses a faulty question with an {@link IllegalArgumentException}. */
    public Advice advise(Question question) {
        InspectedEntity subject = subjectOf(question);
        CandidateKey candidate = CandidateKey.parse(subject, question.key(), question.split(), question.time());
        Placement placement = placementFor(candidate, question.shards());
        boolean all = "all".equals(question.sample());
        int size = all
                ? settings.maxSampleSize()
                : question.sample() == null
                        ? Math.min(DEFAULT_SAMPLE, settings.maxSampleSize())
                        : number("sample", question.sample(), 1, settings.maxSampleSize());
        return inspector.inTurn(deadline -> {
            long stored = inspector
                    .onAllShards(
                            subject, deadline, shard -> subject.reader().estimate(shard, subject.dataset(), deadline))
                    .stream()
                    .mapToLong(Long::longValue)
                    .sum();
            if (all && stored > size) {
                throw new IllegalArgumentException(
                        subject.dataset().label() + " has " + stored + " records, over the limit of " + size
                                + " (ringroute.insight.max-sample-size). Ask for a sample.");
            }
            // A random sample may exceed the size that was asked for, more so if records arrive meanwhile.
            Sample sample = new Sample(candidate, 2L * settings.maxSampleSize() + 100, mergeMemory);
            draw(subject, candidate, stored <= size ? 1 : (double) size / stored, deadline, sample);
            Advice figures = measure(subject, candidate, placement, sample, stored <= size ? sample.records() : stored);
            return Verdict.on(figures, candidate, isRanged());
        });
    }

    /** Gives every record of every shard the same chance. A shard that fails or runs late fails the whole sample. */
    private void draw(
            InspectedEntity subject, CandidateKey candidate, double chance, Deadline deadline, Sample sample) {
        boolean scan = chance >= SCAN_ABOVE;
        inspector.onAllShards(subject, deadline, shard -> {
            SplittableRandom random = new SplittableRandom(shard.hashCode());
            DataReader.Rows rows = (position, values) -> {
                deadline.check(shard);
                if (!scan || random.nextDouble() < chance) {
                    sample.add(shard, position, values);
                }
            };
            subject.reader().read(shard, subject.dataset(), candidate.fields(), scan ? 1 : chance, deadline, rows);
            return shard;
        });
    }

    private Advice measure(
            InspectedEntity subject, CandidateKey candidate, Placement placement, Sample sample, long records) {
        List<Partition> partitions = sample.partitions();
        List<Row> rows = sample.rowsOfEachShard().stream().flatMap(List::stream).toList();
        Map<Partition, Integer> ranks = new HashMap<>();
        partitions.forEach(partition -> ranks.put(partition, ranks.size()));
        Timeline timeline = new Timeline(sample.rowsOfEachShard(), candidate.time() != null);
        List<Row> written = timeline.merged();

        int shards = placement.owners().size();
        boolean realRanges = placement.rules().ranges() != null;
        Advice.Imbalance hash = TrialPlacement.of(
                        realRanges ? ring(placement.rules().withoutIdleShards().weights()) : placement)
                .imbalance(rows, written);
        Advice.Imbalance range = (realRanges
                        ? TrialPlacement.of(placement)
                        : TrialPlacement.evenRanges(partitions, shards))
                .imbalance(rows, written);

        double scale = sample.records() == 0 ? 1 : (double) records / sample.records();
        BiFunction<Partition, Long, Advice.Frequent> frequent = (partition, count) -> new Advice.Frequent(
                mask.show(partition.key), Math.round(count * scale), Figures.ratio(count, rows.size()));
        List<Advice.Frequent> top = partitions.stream()
                .sorted(Comparator.comparingLong(partition -> -partition.records))
                .limit(TOP_VALUES)
                .map(partition -> frequent.apply(partition, partition.records))
                .toList();
        Advice.Frequent unsplittable = rows.stream()
                .collect(Collectors.groupingBy(
                        row -> Map.entry(row.partition(), Objects.toString(row.split(), "")), Collectors.counting()))
                .entrySet()
                .stream()
                .max(Map.Entry.comparingByValue())
                .map(group -> frequent.apply(group.getKey().getKey(), group.getValue()))
                .orElse(null);

        return new Advice(
                subject.dataset().label(),
                subject.dataset().store().id(),
                candidate.parts().stream().map(CandidateKey.Part::name).toList(),
                candidate.current(),
                shards,
                records,
                sample.records(),
                partitions.size(),
                estimateDistinct(partitions, scale),
                top.isEmpty() ? 0 : top.get(0).share(),
                top,
                Figures.ratio(sample.missing(), sample.records()),
                (isRanged() ? range : hash).stored(),
                hash,
                range,
                timeline.correlation(row -> ranks.getOrDefault(row.partition(), 0)),
                unsplittable,
                locality(subject, candidate),
                "",
                List.of());
    }

    /** Chao's estimator for a sample without replacement: keys seen once or twice tell how many were not seen. */
    private static long estimateDistinct(List<Partition> partitions, double scale) {
        double once =
                partitions.stream().filter(partition -> partition.records == 1).count();
        double twice =
                partitions.stream().filter(partition -> partition.records == 2).count();
        return partitions.size()
                + (once == 0 || scale <= 1 ? 0 : Math.round(once * once / (2 * twice + once / (scale - 1))));
    }

    private Advice.Locality locality(InspectedEntity subject, CandidateKey candidate) {
        List<LoadSlice> slices = load.slices();
        Map<QueryShape, Long> shapes = LoadSlice.sum(slices, LoadSlice::otherShapes);
        LoadSlice.sum(slices, LoadSlice::scatterShapes)
                .forEach((shape, count) -> shapes.merge(shape, count, Long::sum));
        long queries = 0;
        long local = 0;
        for (Map.Entry<QueryShape, Long> entry : shapes.entrySet()) {
            QueryShape shape = entry.getKey();
            if (shape.dataset().store() == subject.dataset().store()
                    && shape.dataset().name().equals(subject.dataset().name())) {
                boolean givesKey = candidate.parts().stream()
                        .map(CandidateKey.Part::field)
                        .allMatch(field -> shape.fixed().stream()
                                .anyMatch(name -> subject.sameName(name, field.stored()) || name.equals(field.name())));
                queries += entry.getValue();
                local += givesKey ? entry.getValue() : 0;
            }
        }
        return new Advice.Locality(queries, queries == 0 ? null : Figures.ratio(local, queries));
    }

    private InspectedEntity subjectOf(Question question) {
        if (question.entity() == null) {
            throw new IllegalArgumentException("Name the entity, as in advice?entity=Order&key=region,category.");
        }
        List<InspectedEntity> subjects = inspector.subjects(question.entity(), question.store());
        List<String> places = subjects.stream()
                .map(each -> "store=" + each.dataset().store().id() + "&entity="
                        + each.dataset().name())
                .distinct()
                .toList();
        if (places.size() > 1) {
            throw new IllegalArgumentException("Several entities have that name. Ask with one of " + places + ".");
        }
        return subjects.get(0);
    }

    /** The real placement for the real key, with its pins, splits or ranges. Otherwise a plain ring. */
    private Placement placementFor(CandidateKey candidate, @Nullable String shards) {
        if (shards != null) {
            return ring(TrialPlacement.equalWeights(number("shards", shards, 2, MAX_SHARDS)));
        }
        Placement present = keeper.current().placement();
        if (candidate.current() && present.owners().size() > 1) {
            return present;
        }
        Map<String, Integer> wanted = keeper.wanted().rules().weights();
        return ring(
                wanted.values().stream().filter(weight -> weight > 0).count() > 1
                        ? wanted
                        : TrialPlacement.equalWeights(IMAGINED_SHARDS));
    }

    private Placement ring(Map<String, Integer> weights) {
        PlacementRules wanted = keeper.wanted().rules();
        return keeper.placements().build(PlacementRules.ring(weights, wanted.virtualNodes(), wanted.hash()));
    }

    private boolean isRanged() {
        return keeper.wanted().rules().ranges() != null;
    }

    private static int number(String name, String text, int least, int most) {
        long number = text.matches("[0-9]{1,10}") ? Long.parseLong(text) : -1;
        if (number < least || number > most) {
            throw new IllegalArgumentException("Give " + name + " as a number from " + least + " to " + most + ".");
        }
        return (int) number;
    }
}
