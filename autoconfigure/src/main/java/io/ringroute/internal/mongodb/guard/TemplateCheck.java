package io.ringroute.internal.mongodb.guard;

import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.key.SpringField;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.scope.Scopes;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.dao.DataAccessException;
import org.springframework.data.mongodb.core.convert.MongoConverter;
import org.springframework.data.repository.core.support.RepositoryFactoryBeanSupport;
import org.springframework.util.function.SingletonSupplier;

/** Guards every MongoDB template, and stops the start where an entity with a key would escape the tenant filter. */
public final class TemplateCheck implements BeanPostProcessor, SmartInitializingSingleton {

    private static final String REMEDY =
            "Build the template on the MongoDatabaseFactory bean, or on its reactive twin, and not on a client or a factory of its own."
                    + " Of several such factories, make the one for entities with a key @Primary. If ringroute.shards is set, give each shard a mongodb.uri.";

    private final ConfigurableListableBeanFactory beans;
    private final Supplier<EntityKeys> entityKeys;
    private final Supplier<Scopes> scopes;
    private final Supplier<@Nullable MongoRouter> router;
    private final List<TemplateKind> kinds = TemplateKind.present();
    private final Map<String, GuardedTemplate> templates = new ConcurrentHashMap<>();
    /** The templates whose proxy would not have the bean's declared type. */
    private final Set<String> unguarded = ConcurrentHashMap.newKeySet();

    private volatile boolean started;

    public TemplateCheck(ConfigurableListableBeanFactory beans) {
        this.beans = beans;
        entityKeys = SingletonSupplier.of(() -> beans.getBean(EntityKeys.class))::obtain;
        scopes = SingletonSupplier.of(() -> beans.getBean(Scopes.class))::obtain;
        SingletonSupplier<Optional<MongoRouter>> found = SingletonSupplier.of(() ->
                Optional.ofNullable(beans.getBeanProvider(MongoRouter.class).getIfAvailable()));
        router = () -> found.obtain().orElse(null);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof MongoConverter) {
            ScopedReferences.install(bean, router);
        }
        for (TemplateKind kind : kinds) {
            if (kind.type().isInstance(bean)) {
                GuardedTemplate template = new GuardedTemplate(kind, bean, entityKeys, scopes, router);
                Object proxy = template.proxy();
                Class<?> declared = declaredType(name, kind);
                if (declared.isInstance(bean) && !declared.isInstance(proxy)) {
                    unguarded.add(name);
                }
                templates.put(name, template);
                if (started) {
                    check(name, template);
                }
                return unguarded.contains(name) ? bean : proxy;
            }
        }
        return bean;
    }

    /** The type by which the application may inject the bean. */
    private Class<?> declaredType(String name, TemplateKind kind) {
        return beans.containsBeanDefinition(name)
                ? beans.getMergedBeanDefinition(name).getResolvableType().resolve(kind.type())
                : kind.type();
    }

    @Override
    public void afterSingletonsInstantiated() {
        for (TemplateKind kind : kinds) {
            for (String name : beans.getBeanNamesForType(kind.repositoryFactory(), false, false)) {
                checkRepository(kind, (RepositoryFactoryBeanSupport<?, ?, ?>) beans.getBean(name));
            }
            // Without a router, Boot's templates are lazy so that they connect to nothing.
            if (router.get() != null) {
                beans.getBeansOfType(kind.type(), false, false);
            }
        }
        started = true;
        templates.forEach(this::check);
    }

    private void checkRepository(TemplateKind kind, RepositoryFactoryBeanSupport<?, ?, ?> repository) {
        Class<?> entity = repository.getRepositoryInformation().getDomainType();
        if (!hasKey(entity)) {
            return;
        }
        SpringField field = kind instanceof BlockingTemplates
                ? SpringField.REPOSITORY_MONGO_TEMPLATE
                : SpringField.REPOSITORY_REACTIVE_MONGO_TEMPLATE;
        Object template = field.as(kind.type()).require(repository);
        if (!new GuardedTemplate(kind, template, entityKeys, scopes, router).isRouted()) {
            throw new SetupException(
                    repository.getObjectType().getName() + " holds " + entity.getSimpleName()
                            + ", which has a partition key, but its template is neither routed nor limited by scopes.",
                    REMEDY);
        }
        ScopedReferences.install(kind.converter(template), router);
        Objects.requireNonNull(router.get()).catalog().learn(entity);
    }

    /** A template for some other database may stay, and refuses entities with a key in a tenant's scope. */
    private void check(String name, GuardedTemplate template) {
        MongoRouter mongo = router.get();
        MongoConverter converter = template.kind.converter(template.template);
        boolean mapsKeys = converter != null
                && converter.getMappingContext().getPersistentEntities().stream()
                        .anyMatch(entity -> hasKey(entity.getType()));
        if (!mapsKeys
                && (mongo == null
                        || mongo.catalog().entries().stream()
                                .allMatch(entry -> entry.dataset().key() == null))) {
            return;
        }
        if (unguarded.contains(name)) {
            throw new SetupException(
                    "The template '" + name
                            + "' is declared as a class that is final or has a final override of an operation, so its calls cannot be checked against the scope.",
                    "Declare the bean as a MongoTemplate or a ReactiveMongoTemplate, or remove that 'final' from "
                            + template.template.getClass().getName() + " (in Kotlin, add 'open').");
        }
        if (!template.isRouted()
                && ((mapsKeys && isAlone(template)) || (mongo != null && leadsToShard(template, mongo)))) {
            throw new SetupException(
                    "The template '" + name
                            + "' is neither routed nor limited by scopes, but reaches documents that have a partition key.",
                    REMEDY);
        }
    }

    /** Whether the application has no routed template to use in its place. */
    private boolean isAlone(GuardedTemplate template) {
        return templates.values().stream().noneMatch(other -> other.kind.equals(template.kind) && other.isRouted());
    }

    private static boolean leadsToShard(GuardedTemplate template, MongoRouter mongo) {
        MongoShards shards = mongo.store().direct();
        Set<String> names = shards.names().stream()
                .map(shard -> shards.database(shard).getName())
                .collect(Collectors.toSet());
        try {
            return template.kind.leadsToShard(
                    template.template, names, mongo.dispatcher().fanOut().timeout());
        } catch (DataAccessException unreachable) {
            // Another cluster may be down, or closed to such a read. The check of each call remains.
            return false;
        }
    }

    private boolean hasKey(Class<?> type) {
        return entityKeys.get().of(type) != null;
    }
}
