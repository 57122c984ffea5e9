package io.ringroute.internal.mongodb.guard;

import io.ringroute.internal.mongodb.request.FilterProbe;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.core.convert.MongoConverter;
import org.springframework.util.ClassUtils;

/** What differs between the blocking and the reactive template. Each method takes a template of its own kind. */
interface TemplateKind {

    /** The interface of such templates. */
    Class<?> type();

    /** The factory bean of repositories that are built on such templates. */
    Class<?> repositoryFactory();

    Class<?> bulkOperations();

    Class<?> sessionScoped();

    Class<?> sessionCallback();

    MongoConverter converter(Object template);

    String collectionOf(Object template, Class<?> entity);

    /** Counts with the probe as the filter, in the probe's scope. */
    void send(Object template, FilterProbe probe, Scopes scopes);

    /** Whether the template's database has one of the names, and a topology record. */
    boolean leadsToShard(Object template, Set<String> databaseNames, Duration timeout);

    /** Makes a call, and gives the check the scope in which the call runs, before anything is sent. */
    @Nullable
    Object checked(Supplier<@Nullable Object> call, Consumer<@Nullable Scope> check, Scopes scopes);

    /** If the argument is a publisher, gives one that checks each item first. Any other argument is returned as it is. */
    default @Nullable Object checkedOnArrival(
            @Nullable Object argument, BiConsumer<Object, @Nullable Scope> check, Scopes scopes) {
        return argument;
    }

    /** The kinds whose drivers are on the class path. */
    static List<TemplateKind> present() {
        return Stream.of("com.mongodb.reactivestreams.client.MongoClient", "reactor.core.publisher.Flux")
                        .allMatch(name -> ClassUtils.isPresent(name, null))
                ? List.of(new BlockingTemplates(), new ReactiveTemplates())
                : List.of(new BlockingTemplates());
    }
}
