package io.ringroute.internal.placement;

import io.ringroute.HashGenerator;
import io.ringroute.PartitionResolver;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.ring.Hashes;
import io.ringroute.internal.placement.ring.Ring;
import io.ringroute.internal.placement.ring.StandardRing;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Builds placements from rules, with the user's hash or resolver where the rules call for one. */
public record Placements(
        @Nullable HashGenerator userHash, @Nullable PartitionResolver userResolver) {

    private static final int SAMPLES = 2048;

    public String hashName(String configured) {
        if (userHash == null) {
            return configured;
        }
        return userHash.equals(HashGenerator.MD5)
                ? "md5"
                : userHash.equals(HashGenerator.XXH3)
                        ? "xxh3"
                        : "custom-" + fingerprint(key -> Long.toString(userHash.hash(Hashes.utf8(key))));
    }

    public @Nullable String resolverFingerprint() {
        return userResolver == null ? null : fingerprint(userResolver::resolveForCreate);
    }

    /** Builds only what differs from the earlier topology. If no key has a new owner, the same Placement object is kept. */
    public Topology next(@Nullable Topology earlier, TopologyRecord record) {
        if (earlier == null) {
            return new Topology(record, placementOf(record, this::build));
        }
        Transition before = earlier.record().transition();
        Transition now = record.transition();
        boolean unchanged = earlier.record().rules().equals(record.rules())
                && ((before == null || now == null)
                        ? before == null && now == null
                        : before.target().equals(now.target()) && before.pairs().equals(now.pairs()));
        TransitionalPlacement transitional = earlier.placement().transitional();
        List<Placement> built =
                transitional == null ? List.of(earlier.placement()) : List.of(transitional.from(), transitional.to());
        return new Topology(
                record,
                unchanged
                        ? earlier.placement()
                        : placementOf(
                                record,
                                rules -> built.stream()
                                        .filter(each -> each.rules().equals(rules))
                                        .findFirst()
                                        .orElseGet(() -> build(rules))));
    }

    private static Placement placementOf(TopologyRecord record, Function<PlacementRules, Placement> builder) {
        Transition transition = record.transition();
        Placement from = builder.apply(record.rules());
        return transition == null
                ? from
                : new Placement(
                        new TransitionalPlacement(from, builder.apply(transition.target()), transition.pairs()));
    }

    public Placement build(PlacementRules rules) {
        if (rules.resolver() != null) {
            if (userResolver == null || !rules.resolver().equals(resolverFingerprint())) {
                throw changed("PartitionResolver");
            }
            return new Placement(rules, userResolver::resolveForCreate, userResolver);
        }
        Ring ring = rules.ranges() != null
                ? rules.ranges()
                : new StandardRing(rules.weights(), rules.virtualNodes(), hash(rules.hash()));
        return new Placement(rules, ring, null);
    }

    private HashGenerator hash(String name) {
        if (name.equals("md5") || name.equals("xxh3")) {
            return name.equals("md5") ? HashGenerator.MD5 : HashGenerator.XXH3;
        }
        if (userHash == null || !name.equals(hashName(name))) {
            throw changed("HashGenerator");
        }
        return userHash;
    }

    private static SetupException changed(String bean) {
        return new SetupException(
                "The stored data was placed by a " + bean + " bean that is now missing or gives other answers.",
                "Restore that bean as it was.");
    }

    /** The samples are part of the stored format: changing them would refuse every existing installation. */
    private static String fingerprint(UnaryOperator<String> function) {
        StringBuilder answers = new StringBuilder();
        for (int i = 0; i < SAMPLES; i++) {
            UUID uuid = UUID.nameUUIDFromBytes(Hashes.littleEndian(i));
            LocalDate date = LocalDate.ofEpochDay(i * 13L);
            List<Object> samples = List.of(
                    i,
                    uuid.getLeastSignificantBits() >>> (i % 64),
                    uuid,
                    date,
                    YearMonth.from(date),
                    uuid.toString().replace("-", "").substring(0, 24),
                    Character.toString('A' + i % 58) + Integer.toString(i, 36));
            for (Object sample : samples) {
                try {
                    answers.append(function.apply(sample.toString()));
                } catch (RuntimeException notItsKindOfKey) {
                    answers.append('!');
                }
                answers.append('\n');
            }
        }
        return HexFormat.of().toHexDigits(Hashes.md5(Hashes.utf8(answers.toString())));
    }
}
