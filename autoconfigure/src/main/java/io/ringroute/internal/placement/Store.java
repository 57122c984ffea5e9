package io.ringroute.internal.placement;

/** A kind of database. The names are part of the stored topology's format. */
public enum Store {
    MONGODB,
    JDBC;

    /** The name used in configuration, metrics and messages. */
    public String id() {
        return this == MONGODB ? "mongodb" : "jdbc";
    }
}
