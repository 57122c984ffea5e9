package io.ringroute.internal.autoconfigure.properties;

import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.routing.ScatterPolicy;
import io.ringroute.internal.topology.ShardAddress;
import io.ringroute.internal.unique.Uniqueness;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The settings that every store shares. Each capability binds its own group under the same prefix.
 *
 * @param enabled Whether to route at all. When false, Spring Boot's own set-up is left untouched.
 * @param shards The shards by name. With none, the application's existing database is the one shard.
 * @param homeShard The shard for entities that have no key. Defaults to the smallest name at the first start.
 * @param adopt Whether to check and take over data that is already spread over the shards.
 * @param ring The consistent-hash ring.
 * @param ranges Placement by ordered key ranges, in place of the ring.
 * @param pins Keys that live on a named shard, whatever the ring says.
 * @param splits Keys whose records are spread over several shards by their split key.
 * @param scatter What happens to a call that gives no key and so asks every shard.
 * @param strictKeyCheck Whether a save asks the other shards for its id, to catch every change of key.
 * @param unique Whether unique indexes without the key hold over all shards, or within each. It is recorded, and an
 *     instance without the setting follows the record.
 * @param limits Limits of time and size.
 * @param rebalance Moving data between shards.
 * @param test Settings for the application's tests.
 */
@ConfigurationProperties("ringroute")
public record RingrouteProperties(
        @DefaultValue("true") boolean enabled,
        @DefaultValue Map<String, Shard> shards,
        @Nullable String homeShard,
        @DefaultValue("false") boolean adopt,
        @DefaultValue Ring ring,
        @Nullable KeyRanges ranges,
        @DefaultValue List<Pin> pins,
        @DefaultValue List<Split> splits,
        @DefaultValue("allow") ScatterPolicy scatter,
        @DefaultValue("false") boolean strictKeyCheck,
        @Nullable Uniqueness unique,
        @DefaultValue Limits limits,
        @DefaultValue Rebalance rebalance,
        @DefaultValue Test test) {

    /**
     * Settings for the application's tests.
     *
     * @param shards Puts this many empty shards in memory in place of the application's databases, or as many as are
     *     listed if that is more. 0 leaves the databases alone.
     */
    public record Test(@DefaultValue("0") int shards) {}

    /** An instance hears of a rebalance at its next check, so it must be given at least that long to answer. */
    public Duration lease() {
        return Collections.max(List.of(rebalance.lease(), limits.checkInterval().multipliedBy(2)));
    }

    /**
     * Rebalancing.
     *
     * @param singleInstance Whether this is the only instance of the application. Databases other than PostgreSQL and
     *     MongoDB replica sets can be rebalanced only if so.
     * @param lease How long an instance or the mover may be silent before a rebalance goes on without it. At least twice
     *     ringroute.limits.check-interval is used.
     * @param maxWait How long a call waits for a cut-over before it fails.
     * @param unitRecords The number of records to aim for in one cut-over. A key is never divided.
     */
    public record Rebalance(
            @DefaultValue("false") boolean singleInstance,
            @DefaultValue("6s") Duration lease,
            @DefaultValue("30s") Duration maxWait,
            @DefaultValue("20000") int unitRecords) {

        public Rebalance {
            if (lease.toMillis() < 1 || maxWait.toMillis() < 1 || unitRecords < 1) {
                throw new SetupException(
                        "A setting under ringroute.rebalance is zero or negative.", "Give each a positive value.");
            }
        }
    }

    public RingrouteProperties {
        shards = withoutAliases(shards);
    }

    /** A variable spells the shard eu-west as EUWEST, which Boot binds both to that shard and to a second one. */
    static Map<String, Shard> withoutAliases(Map<String, Shard> bound) {
        Map<String, Shard> shards = new TreeMap<>(bound);
        bound.keySet().stream()
                .filter(name -> name.contains("-"))
                .forEach(name -> shards.remove(name.replace("-", "")));
        return shards;
    }

    /**
     * One shard.
     *
     * @param mongodb The shard's MongoDB database.
     * @param jdbc The shard's SQL database.
     * @param weight The shard's share of the ring relative to the others, as a whole number. 0 takes no keys.
     */
    public record Shard(
            ShardAddress.@Nullable Mongo mongodb,
            ShardAddress.@Nullable Jdbc jdbc,
            @DefaultValue("1") String weight) {

        public ShardAddress address() {
            return new ShardAddress(mongodb, jdbc);
        }
    }

    /** The built-in hashes. */
    public enum Hash {
        MD5,
        XXH3
    }

    /**
     * The ring.
     *
     * @param virtualNodes Points on the ring for each unit of a shard's weight.
     * @param hash The hash function. A HashGenerator bean takes its place.
     */
    public record Ring(
            @DefaultValue("1024") int virtualNodes,
            @DefaultValue("md5") Hash hash) {}

    /**
     * Placement by ranges.
     *
     * @param type The type of every key, which decides their order.
     * @param list The ranges, which must cover every key exactly once.
     */
    public record KeyRanges(
            @DefaultValue("string") KeyType type,
            @DefaultValue List<KeyRange> list) {}

    /**
     * One range.
     *
     * @param from Its first key. The lowest range has none.
     * @param to The first key after it. The highest range has none.
     * @param shard The shard that holds it.
     */
    public record KeyRange(
            @Nullable String from,
            @Nullable String to,
            @Nullable String shard) {}

    /**
     * One pin.
     *
     * @param key The key's text.
     * @param parts The parts of a composite key, in place of key.
     * @param shard The shard that holds it.
     */
    public record Pin(
            @Nullable String key,
            @DefaultValue List<String> parts,
            @Nullable String shard) {}

    /**
     * One split.
     *
     * @param key The key's text.
     * @param parts The parts of a composite key, in place of key.
     * @param shards How many shards share its records.
     */
    public record Split(@Nullable String key, @DefaultValue List<String> parts, int shards) {}

    /**
     * Limits.
     *
     * @param scatterTimeout How long a call on several shards waits for each shard's answer.
     * @param scatterThreads The most threads that run parts of such calls on one shard.
     * @param mergeMemory The most data that one call may hold while it merges the shards' answers.
     * @param shardTimeout How long to wait for a shard to connect or to answer a check before it counts as down.
     * @param checkInterval How often each shard is checked for an outage, a recovery or a new topology.
     */
    public record Limits(
            @DefaultValue("30s") Duration scatterTimeout,
            @DefaultValue("8") int scatterThreads,
            @DefaultValue("64MB") DataSize mergeMemory,
            @DefaultValue("5s") Duration shardTimeout,
            @DefaultValue("2s") Duration checkInterval) {

        public Limits {
            if (Stream.of(scatterTimeout, shardTimeout, checkInterval).anyMatch(time -> time.toMillis() < 1)
                    || scatterThreads < 1
                    || mergeMemory.toBytes() < 1) {
                throw new SetupException(
                        "A setting under ringroute.limits is zero or negative.", "Give each a positive value.");
            }
            if (shardTimeout.toMillis() < 20) {
                throw new SetupException(
                        "ringroute.limits.shard-timeout is " + shardTimeout.toMillis()
                                + " milliseconds, too few for a shard to connect.",
                        "Check its unit: 5s is five seconds. The least is 20ms.");
            }
        }
    }
}
