package io.ringroute.internal.mongodb.bson;

import io.ringroute.RoutingException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** One stage of a pipeline. */
public record Stage(String name, BsonValue body) {

    /** Stages that look at one document at a time, and so give the same result however the documents are divided. */
    private static final Set<String> PER_DOCUMENT = Set.of(
            "$match",
            "$project",
            "$addFields",
            "$set",
            "$unset",
            "$unwind",
            "$replaceRoot",
            "$replaceWith",
            "$redact",
            "$lookup",
            "$graphLookup");

    /** Stages that read another collection. */
    public static final Set<String> JOINS = Set.of("$lookup", "$unionWith", "$graphLookup");

    /** Stages that depend on nothing but the documents that enter, so that they can run on gathered ones. */
    private static final Set<String> GATHERABLE = Set.of(
            "$sort",
            "$skip",
            "$limit",
            "$group",
            "$count",
            "$sortByCount",
            "$facet",
            "$bucket",
            "$bucketAuto",
            "$sample",
            "$setWindowFields",
            "$densify",
            "$fill",
            "$unionWith",
            "$out",
            "$merge");

    public static Stage of(BsonDocument document) {
        if (document.size() != 1) {
            throw new RoutingException(
                    "A pipeline stage must have exactly one field, but one has " + document.keySet() + ".");
        }
        return new Stage(document.getFirstKey(), document.values().iterator().next());
    }

    public static List<Stage> listOf(@Nullable BsonValue pipeline) {
        return pipeline == null
                ? List.of()
                : pipeline.asArray().stream()
                        .map(stage -> of(stage.asDocument()))
                        .toList();
    }

    public static List<BsonDocument> documents(List<Stage> stages) {
        return stages.stream()
                .map(stage -> new BsonDocument(stage.name, stage.body))
                .toList();
    }

    /** The filter of the first stage, or an empty one. */
    public static BsonDocument leadingFilter(List<Stage> stages) {
        Stage first = stages.isEmpty() ? null : stages.get(0);
        if (first != null && first.is("$match")) {
            return first.options();
        }
        return first != null && first.is("$geoNear")
                ? first.options().getDocument("query", new BsonDocument())
                : new BsonDocument();
    }

    /** Changes the first stage where it has a filter, because {@code $text} and {@code $geoNear} must stay first. */
    public static List<Stage> withLeadingFilter(List<Stage> stages, BsonDocument filter) {
        List<Stage> changed = new ArrayList<>(stages);
        if (!stages.isEmpty() && stages.get(0).is("$geoNear")) {
            changed.set(0, stages.get(0).with("query", filter));
        } else if (!stages.isEmpty() && stages.get(0).is("$match")) {
            changed.set(0, new Stage("$match", filter));
        } else {
            changed.add(0, new Stage("$match", filter));
        }
        return changed;
    }

    /** The stage that reads the same data as a view or a command, whose field names the source collection. */
    public static Stage unionWith(BsonDocument definition, String sourceField) {
        return new Stage(
                "$unionWith",
                new BsonDocument("coll", definition.get(sourceField))
                        .append("pipeline", definition.get("pipeline", new BsonArray())));
    }

    public static BsonArray array(List<Stage> stages) {
        return new BsonArray(documents(stages));
    }

    public static boolean endsInOutput(List<Stage> stages) {
        return !stages.isEmpty() && stages.get(stages.size() - 1).isOutput();
    }

    /** The body as a document. The short form of {@code $unionWith} is spelled out. */
    public BsonDocument options() {
        return is("$unionWith") && body.isString() ? new BsonDocument("coll", body) : body.asDocument();
    }

    public Stage with(String option, BsonValue value) {
        return new Stage(name, Filters.copy(options()).append(option, value));
    }

    /** Whether this stage, or a stage nested in it, reads another collection. */
    public boolean joins() {
        return JOINS.contains(name) || Filters.mentions(body, JOINS);
    }

    public boolean is(String other) {
        return name.equals(other);
    }

    public boolean isOutput() {
        return is("$out") || is("$merge");
    }

    public boolean isPerDocument() {
        return PER_DOCUMENT.contains(name);
    }

    /** False for stages such as {@code $collStats} and {@code $search}, and for unknown stages. */
    public boolean readsStoredDocuments() {
        return isPerDocument() || is("$geoNear") || GATHERABLE.contains(name);
    }

    /** Whether every document leaves this stage with the value that it had at the path. */
    public boolean keeps(String path) {
        return switch (name) {
            case "$match", "$sort", "$skip", "$limit", "$sample" -> true;
            case "$project" ->
                body.isDocument() && Projection.of(body.asDocument()).keeps(path);
            case "$addFields", "$set" ->
                body.isDocument()
                        && Projection.flatten(body.asDocument()).keySet().stream()
                                .noneMatch(field -> Paths.overlap(field, path));
            case "$unset" -> leaves(body.isArray() ? body.asArray().stream() : Stream.of(body), path);
            case "$unwind" -> leaves(body.isDocument() ? option("includeArrayIndex") : Stream.empty(), path);
            case "$lookup", "$graphLookup" -> leaves(option("as"), path);
            case "$geoNear" -> leaves(Stream.concat(option("distanceField"), option("includeLocs")), path);
            default -> false;
        };
    }

    private Stream<BsonValue> option(String option) {
        return Stream.ofNullable(body.isDocument() ? body.asDocument().get(option) : null);
    }

    private static boolean leaves(Stream<BsonValue> writtenPaths, String path) {
        return writtenPaths.allMatch(written ->
                written.isString() && !Paths.overlap(written.asString().getValue(), path));
    }
}
