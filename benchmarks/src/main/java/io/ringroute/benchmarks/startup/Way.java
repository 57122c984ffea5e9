package io.ringroute.benchmarks.startup;

/** The applications whose starts are compared. */
enum Way {
    POOLS("pools", "Four plain pools"),
    BASELINE("actuator", "Baseline: the same with the actuator"),
    NOISE("actuator", "The baseline again (noise)"),
    MONGODB("mongodb", "The baseline with Boot's MongoDB starter, kept idle"),
    PRIMARY("mongodb", "The same with one pool primary, for which Boot sets up JdbcTemplate and transactions"),
    RINGROUTE("ringroute", "Ringroute"),
    SHARDINGSPHERE("shardingsphere", "ShardingSphere-JDBC with the actuator");

    /** The module under {@code applications} that gives its class path. */
    final String module;

    final String label;

    Way(String module, String label) {
        this.module = module;
        this.label = label;
    }
}
