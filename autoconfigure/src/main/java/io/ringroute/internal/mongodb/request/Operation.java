package io.ringroute.internal.mongodb.request;

import io.ringroute.RoutingException;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Every method of the driver's collection and database, by what routing does with it. Any other method is refused, and
 * {@code OperationTest} fails for each method that the driver has and this list lacks.
 *
 * <p>To support another method, for both drivers at once:
 *
 * <ol>
 *   <li>Add its name to the constant that it behaves like, and see that the planner named there reads its arguments.
 *       {@code Change} reads a write's arguments and options by the method's name, and {@code GuardedChange} checks them.
 *       {@link #WHOLE} is the choice for a method whose results cannot be merged.
 *   <li>If no constant fits, add one, with a planner in a folder of {@code plan} and a case in {@code Planners}.
 *       {@code CountPlanner} is a short example. See to {@link #writesDocuments} too.
 *   <li>If the method reads or changes documents, have {@code OrphanFilter.hideFrom} add its filter to the call.
 *   <li>Test the method in {@code MongoDriverContract}, which runs on both drivers.
 * </ol>
 *
 * <p>An option of an iterable, such as {@code maxTime}, needs no entry: {@link Request#modify} repeats it on each shard.
 * The client's methods are listed in {@code ClusterProxy}, and the session's in {@link RoutedSession#answer}.
 */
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
    /** Gives another database or collection, without a server. */
    DERIVE(
            "getCollection",
            "withDocumentClass",
            "withCodecRegistry",
            "withReadPreference",
            "withWriteConcern",
            "withReadConcern",
            "withTimeout"),
    /** {@code FindPlanner}. */
    FIND("find"),
    /** {@code CountPlanner}, as is the next. */
    COUNT("countDocuments", "estimatedDocumentCount"),
    DISTINCT("distinct"),
    /** {@code AggregatePlanner}. */
    AGGREGATE("aggregate"),
    /** {@code WritePlanner}. */
    INSERT("insertOne"),
    /** {@code BatchPlanner}. */
    BATCH("insertMany", "bulkWrite"),
    /** {@code WritePlanner}, which reads the arguments through {@link Change}. */
    CHANGE(
            "updateOne",
            "updateMany",
            "replaceOne",
            "deleteOne",
            "deleteMany",
            "findOneAndUpdate",
            "findOneAndReplace",
            "findOneAndDelete"),
    /** {@code SchemaPlanner}, as are the next two. An addition may skip a shard that is down. */
    ADD_SCHEMA("createIndex", "createIndexes", "createCollection", "createSearchIndex", "createSearchIndexes"),
    CHANGE_SCHEMA("drop", "dropIndex", "dropIndexes", "updateSearchIndex", "dropSearchIndex"),
    LIST("listCollectionNames", "listCollections", "listIndexes"),
    /** {@code CommandPlanner}. */
    COMMAND("runCommand"),
    /** {@code CommandPlanner}. Cannot be merged or limited to a tenant, so it runs only where one shard has all the data. */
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
