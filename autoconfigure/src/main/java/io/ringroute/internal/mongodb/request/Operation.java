package io.ringroute.internal.mongodb.request;

import io.ringroute.RoutingException;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Every method of the driver's collection and database, by what routing does with it. Any other is refused. */
public enum Operation {
    /** Answered without a server. */
    SETTING(
            "getNamespace",
            "getName",
            "getDocumentClass",
            "getCodecRegistry",
            "getReadPreference",
            "getWriteConcern",
            "getReadConcern",
            "getTimeout"),
    DERIVE(
            "getCollection",
            "withDocumentClass",
            "withCodecRegistry",
            "withReadPreference",
            "withWriteConcern",
            "withReadConcern",
            "withTimeout"),
    FIND("find"),
    COUNT("countDocuments", "estimatedDocumentCount"),
    DISTINCT("distinct"),
    AGGREGATE("aggregate"),
    INSERT("insertOne"),
    BATCH("insertMany", "bulkWrite"),
    CHANGE(
            "updateOne",
            "updateMany",
            "replaceOne",
            "deleteOne",
            "deleteMany",
            "findOneAndUpdate",
            "findOneAndReplace",
            "findOneAndDelete"),
    ADD_SCHEMA("createIndex", "createIndexes", "createCollection", "createSearchIndex", "createSearchIndexes"),
    CHANGE_SCHEMA("drop", "dropIndex", "dropIndexes", "updateSearchIndex", "dropSearchIndex"),
    LIST("listCollectionNames", "listCollections", "listIndexes"),
    COMMAND("runCommand"),
    /** Cannot be merged or confined, so it runs only where one shard has all that it touches. */
    WHOLE("watch", "mapReduce", "createView", "renameCollection", "listSearchIndexes");

    private static final Map<String, Operation> BY_METHOD = Stream.of(values())
            .flatMap(operation ->
                    Stream.of(operation.methods.split(" ", -1)).map(method -> Map.entry(method, operation)))
            .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));

    private final String methods;

    Operation(String... methods) {
        this.methods = String.join(" ", methods);
    }

    public boolean writesDocuments() {
        return this == INSERT || this == BATCH || this == CHANGE;
    }

    public static Operation of(String method) {
        Operation operation = BY_METHOD.get(method);
        if (operation == null) {
            throw new RoutingException("The driver's method '" + method
                    + "' is newer than this Ringroute and cannot be routed. Upgrade Ringroute, or use another method.");
        }
        return operation;
    }
}
