package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** See {@link Reading#tablesOfFunctions}. A body is in a language of its own, so it is searched and not parsed. */
record FunctionTables(Map<String, List<TableUse>> byFunction) {

    private static final Pattern CALL = Pattern.compile("(?<![\\p{L}\\w$])([\\p{L}\\w$]++)[\"`]?\\s*+\\(");

    static FunctionTables of(Reading reading, SqlCatalog catalog) {
        Set<String> called = new HashSet<>(reading.functions());
        Set<Relation> views = new HashSet<>();
        reading.tables().stream()
                .flatMap(use -> Stream.ofNullable(use.view()))
                .forEach(view -> addCalls(view, catalog, views, called));
        Map<String, List<TableUse>> found = new TreeMap<>();
        for (String function : called) {
            List<TableUse> uses = new ArrayList<>();
            catalog.bodiesOf(function).forEach(body -> addTables(body, catalog, new HashSet<>(), uses));
            if (!uses.isEmpty()) {
                found.put(function + "()", List.copyOf(uses));
            }
        }
        reading.tables().stream().filter(TableUse::isWritten).forEach(use -> addTriggers(reading, use, catalog, found));
        return new FunctionTables(found);
    }

    private static void addTriggers(
            Reading reading, TableUse written, SqlCatalog catalog, Map<String, List<TableUse>> found) {
        List<TableUse> uses = new ArrayList<>();
        for (String event : List.of("insert", "update", "delete")) {
            if (event.equalsIgnoreCase(reading.kind().name())
                    || reading.kind() == StatementKind.MERGE
                    || reading.writesInCte()
                    || (event.equals("update") && reading.skipsRows())) {
                catalog.triggersOf(written.table(), event)
                        .forEach(body -> addTables(body, catalog, new HashSet<>(), uses));
            }
        }
        // A partitioned row's trigger is taken to stay with that row's key, and a reference row's to run on each shard.
        uses.removeIf(use -> use.isSpread() && written.table().distribution() != Distribution.HOME);
        if (!uses.isEmpty()) {
            found.put("a trigger of " + written.table(), List.copyOf(uses));
        }
    }

    private static void addCalls(Relation view, SqlCatalog catalog, Set<Relation> seen, Set<String> called) {
        String definition = view.definition();
        if (definition != null && view.kind() == Relation.Kind.VIEW && seen.add(view)) {
            callsIn(definition).forEach(called::add);
            Mentions.in(definition, catalog).evident().forEach(use -> addCalls(use.table(), catalog, seen, called));
        }
    }

    private static void addTables(String body, SqlCatalog catalog, Set<String> seen, List<TableUse> uses) {
        if (!seen.add(body)) {
            return;
        }
        // A string may be a statement that the function executes.
        for (TableUse use : Mentions.in(body.replace('\'', ' '), catalog).evident()) {
            String definition = use.table().definition();
            if (definition == null) {
                uses.add(use);
            } else {
                addTables(definition, catalog, seen, uses);
            }
        }
        callsIn(body)
                .flatMap(function -> catalog.bodiesOf(function).stream())
                .forEach(inner -> addTables(inner, catalog, seen, uses));
    }

    private static Stream<String> callsIn(String text) {
        return CALL.matcher(text)
                .results()
                .map(call -> call.group(1).toLowerCase(Locale.ROOT))
                .distinct();
    }
}
