package io.ringroute.benchmarks;

import io.ringroute.benchmarks.calls.DataSize;
import io.ringroute.benchmarks.calls.Growth;
import io.ringroute.benchmarks.calls.MongoCalls;
import io.ringroute.benchmarks.calls.RepositoryCalls;
import io.ringroute.benchmarks.calls.SqlCalls;
import io.ringroute.benchmarks.calls.SqlScatter;
import io.ringroute.benchmarks.lookup.Balance;
import io.ringroute.benchmarks.lookup.Lookups;
import io.ringroute.benchmarks.outage.Outages;
import io.ringroute.benchmarks.rebalance.Balancer;
import io.ringroute.benchmarks.rebalance.Rebalances;
import io.ringroute.benchmarks.rebalance.RoundTrips;
import io.ringroute.benchmarks.rebalance.WritePause;
import io.ringroute.benchmarks.startup.Startups;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The benchmarks that can be asked for by name. */
enum Suite {
    LOOKUP,
    BALANCE,
    POSTGRESQL,
    H2,
    MONGODB,
    JPA_REPOSITORY,
    MONGODB_REPOSITORY,
    SCATTER,
    STARTUP,
    OUTAGE,
    GROWTH,
    DATA_SIZE,
    ROUND_TRIPS,
    REBALANCE,
    WRITE_PAUSE,
    BALANCER;

    static List<Suite> choose(String names) {
        return names.equals("all")
                ? List.of(values())
                : Stream.of(names.split(",", -1)).map(Suite::named).toList();
    }

    private static Suite named(String id) {
        return Stream.of(values())
                .filter(suite -> suite.id().equals(id.strip()))
                .findFirst()
                .orElseThrow(
                        () -> new IllegalArgumentException("There is no benchmark '" + id + "'. Use all, or some of "
                                + Stream.of(values()).map(Suite::id).toList() + "."));
    }

    String id() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    List<String> jvmOptions() {
        return this == WRITE_PAUSE ? List.of("-Xmx128m") : List.of("-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch");
    }

    void run() {
        switch (this) {
            case LOOKUP -> Lookups.run();
            case BALANCE -> Balance.run();
            case POSTGRESQL -> SqlCalls.onPostgres();
            case H2 -> SqlCalls.onH2();
            case MONGODB -> MongoCalls.run();
            case JPA_REPOSITORY -> RepositoryCalls.onJpa();
            case MONGODB_REPOSITORY -> RepositoryCalls.onMongo();
            case SCATTER -> SqlScatter.run();
            case STARTUP -> Startups.run();
            case OUTAGE -> Outages.run();
            case GROWTH -> Growth.run();
            case DATA_SIZE -> DataSize.run();
            case ROUND_TRIPS -> RoundTrips.run();
            case REBALANCE -> Rebalances.run();
            case WRITE_PAUSE -> WritePause.run();
            case BALANCER -> Balancer.run();
        }
    }
}
