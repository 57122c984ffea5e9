package io.ringroute.internal.insight.advisor;

import static io.ringroute.internal.insight.Figures.decimal;
import static io.ringroute.internal.insight.Figures.percent;

import io.ringroute.internal.key.KeyType;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/** Judges the advisor's figures, in plain words. The thresholds are listed in docs/choosing-a-key.md. */
final class Verdict {

    private static final String NOTE = "note";
    private static final String FAIR = "fair";
    private static final String POOR = "poor";
    private static final double MONOTONIC = 0.7;
    private static final int MIN_QUERIES = 20;
    private static final int MIN_RECORDS = 100;
    private static final String ADD_A_FIELD =
            "Add a field with many values that queries also give, as region + category, or key on such a field alone.";

    private final Advice figures;
    private final boolean ranged;
    private final List<Advice.Finding> findings = new ArrayList<>();

    private Verdict(Advice figures, boolean ranged) {
        this.figures = figures;
        this.ranged = ranged;
    }

    /** @param ranged whether the application places keys by ranges */
    static Advice on(Advice figures, CandidateKey candidate, boolean ranged) {
        Verdict verdict = new Verdict(figures, ranged);
        verdict.checkPresence();
        if (figures.distinct() > 0) {
            verdict.checkSize();
            verdict.checkSpread();
            verdict.checkOrder();
            verdict.checkLocality();
        }
        candidate.parts().forEach(verdict::checkType);
        List<String> worstFirst = List.of(POOR, FAIR, NOTE);
        verdict.findings.sort(Comparator.comparing(finding -> worstFirst.indexOf(finding.severity())));
        String worst =
                verdict.findings.isEmpty() ? NOTE : verdict.findings.get(0).severity();
        return figures.judged(worst.equals(NOTE) ? "good" : worst, verdict.findings);
    }

    private void checkPresence() {
        if (figures.sampled() < MIN_RECORDS) {
            add(
                    "little-data",
                    FAIR,
                    "Only " + figures.sampled() + " records were read, too few to call any key good.",
                    "Ask again with realistic data.");
        }
        if (figures.missingShare() > 0) {
            add(
                    "missing",
                    figures.missingShare() > 0.05 ? POOR : FAIR,
                    "The key is missing in " + percent(figures.missingShare())
                            + " of records, and a record without its key cannot be stored.",
                    "Fill the field first, with many values and not one placeholder, or choose a field that every record has.");
        }
    }

    private void checkSize() {
        int shards = figures.shards();
        if (figures.estimatedDistinct() < 10L * shards) {
            add(
                    "few-values",
                    figures.estimatedDistinct() < 2L * shards ? POOR : FAIR,
                    "The key has only " + figures.estimatedDistinct() + " values, too few to spread over " + shards
                            + " shards or to grow.",
                    ADD_A_FIELD);
        }
        double unsplittable =
                Objects.requireNonNull(figures.largestUnsplittable()).share();
        String largest = "One hot partition holds " + percent(figures.topShare())
                + " of the records, where a shard's part is " + percent(1.0 / shards) + ".";
        if (unsplittable * shards > 0.5) {
            add(
                    "hot-partition",
                    unsplittable * shards > 1 ? POOR : FAIR,
                    largest + " It cannot be split.",
                    "Add a @SplitKey and list the value in ringroute.splits, or add a second field to the key.");
        } else if (figures.topShare() * shards > 0.5) {
            add(
                    "splittable-partition",
                    NOTE,
                    largest + " The split key can spread it.",
                    "List the value in ringroute.splits, if it is not there yet.");
        }
    }

    private void checkSpread() {
        Advice.Imbalance imbalance = ranged ? figures.range() : figures.hash();
        // The most that the fullest shard can have is all of it, so with two shards the bar must be below 2.
        double severe = Math.min(2, 1 + 0.6 * (figures.shards() - 1));
        if (imbalance.stored() > 1.25) {
            add(
                    "uneven-storage",
                    imbalance.stored() > severe ? POOR : FAIR,
                    "The fullest shard would hold " + decimal(imbalance.stored()) + " times the mean.",
                    "Pin or split the largest partitions, or choose a key with more and smaller ones.");
        }
        Double writes = imbalance.writes();
        if (writes != null
                && imbalance.stored() <= severe
                && writes > Math.min(4, 1 + 0.4 * (figures.shards() - 1))
                && writes > 1.25 * imbalance.stored()) {
            add(
                    "uneven-writes",
                    POOR,
                    "The key stores " + (imbalance.stored() <= 1.25 ? "evenly" : "passably")
                            + " but writes unevenly: at any one time the busiest shard takes " + decimal(writes)
                            + " times the mean.",
                    "A date in a key only moves the hot spot from day to day. Use a field that varies among the records written at one time.");
        }
    }

    private void checkOrder() {
        Double monotonicity = figures.monotonicity();
        if (monotonicity == null) {
            add(
                    "unknown-order",
                    NOTE,
                    "The order in which records were written is not known, so writes were not judged.",
                    "Name a date or a rising number with time=.");
        } else if (Math.abs(monotonicity) > MONOTONIC) {
            String direction = monotonicity > 0 ? "ascending" : "descending";
            add(
                    direction,
                    ranged ? POOR : FAIR,
                    "The key is " + direction + " (" + decimal(monotonicity)
                            + "). Under ranges every insert goes to the shard at one end;"
                            + " under a hash, a query for a stretch of values asks every shard.",
                    "Key on who or what a record belongs to, and keep this field for an index or a split key.");
        }
    }

    private void checkLocality() {
        Advice.Locality locality = figures.locality();
        Double share = locality.queries() < MIN_QUERIES ? null : locality.share();
        if (share != null && share < 0.5) {
            add(
                    "scatters",
                    FAIR,
                    "Only " + percent(share) + " of recent queries give this key. The others would ask every shard.",
                    "Choose a field that the common queries give, or add the key to them.");
        }
        double keyed = figures.records() * (1 - figures.missingShare());
        if ((share == null || share < 0.8)
                && figures.sampled() >= MIN_RECORDS
                && figures.estimatedDistinct() > 0.9 * keyed) {
            add(
                    "no-locality",
                    FAIR,
                    "Nearly every record has a key of its own, so every query but a look-up by this key would scatter.",
                    "Choose a field that related records share, such as the tenant or the customer.");
        }
    }

    private void checkType(CandidateKey.Part part) {
        Class<?> type = part.field().type();
        if (part.cut() != CandidateKey.Cut.WHOLE || (type != Object.class && KeyType.of(type) == null)) {
            add(
                    "needs-field",
                    NOTE,
                    "To be a key, " + part.name() + " must be stored in a field of a key's type.",
                    KeyType.SUPPORTED);
        }
    }

    private void add(String code, String severity, String message, String remedy) {
        findings.add(new Advice.Finding(code, severity, message, remedy));
    }
}
