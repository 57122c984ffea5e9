package io.ringroute;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaField;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.ringroute.internal.key.PrivateField;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.util.ReflectionUtils;

/** Holds the arrows between the folders, and keeps state out of static fields. */
class ArchitectureTest {

    private static final String INTERNAL = "io.ringroute.internal.";
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .importUrl(Partitions.class.getProtectionDomain().getCodeSource().getLocation());

    /**
     * What each folder may use, and with it whatever that may use. A folder stands below all that it uses, so there is no
     * cycle. The core and the capabilities know no store: the stores implement their interfaces.
     */
    private static final String ARROWS = """
            key                      ->
            placement.ring           -> key
            placement                -> placement.ring
            placement.format         -> placement
            topology                 -> placement.format
            scope                    -> key
            catalog                  -> placement
            cutover                  -> topology
            scatter                  -> cutover
            routing                  -> catalog scatter scope
            tenant                   -> routing
            cache                    -> scope
            mybatis                  -> scope
            insight                  -> catalog
            insight.load             -> insight routing
            insight.advisor          -> insight.load
            rebalance.store          -> cutover
            rebalance.mover          -> rebalance.store
            rebalance                -> rebalance.mover
            unique                   -> rebalance.store routing
            mongodb                  ->
            mongodb.proxy            ->
            mongodb.bson             -> key
            mongodb.internals        -> topology
            mongodb.key              -> mongodb.bson routing
            mongodb.shard            -> mongodb.internals mongodb.key mongodb.proxy rebalance.store
            mongodb.catalog          -> mongodb.shard
            mongodb.request          -> mongodb.shard
            mongodb.insight          -> insight mongodb.shard
            mongodb.unique           -> mongodb.catalog unique
            mongodb.routing          -> mongodb.request mongodb.unique
            mongodb.reference        -> mongodb.routing
            mongodb.move             -> mongodb.reference
            mongodb.plan             -> mongodb.reference
            mongodb.plan.join        -> mongodb.plan
            mongodb.plan.merge       -> mongodb.plan
            mongodb.plan.command     -> mongodb.plan.join
            mongodb.plan.read        -> mongodb.plan.join mongodb.plan.merge
            mongodb.plan.write       -> mongodb.plan.join mongodb.plan.merge
            mongodb.plan.aggregate   -> mongodb.plan.command mongodb.plan.merge
            mongodb.driver           -> mongodb.plan.aggregate mongodb.plan.read mongodb.plan.write
            mongodb.guard            -> mongodb.driver
            mongodb.spring           -> mongodb.driver
            jdbc                     -> topology
            jdbc.key                 -> jdbc
            jdbc.catalog             -> catalog jdbc
            jdbc.text.parse          -> jdbc.catalog
            jdbc.text.walk           -> jdbc.text.parse
            jdbc.text                -> jdbc.text.walk
            jdbc.text.filter         -> jdbc.text
            jdbc.shard               -> jdbc.key rebalance.store scope
            jdbc.commit              -> jdbc.shard
            jdbc.routing             -> jdbc.commit routing
            jdbc.schema              -> jdbc.routing jdbc.text
            jdbc.insight             -> insight jdbc.routing
            jdbc.ids                 -> jdbc.catalog jdbc.routing
            jdbc.ids.statement       -> jdbc.ids jdbc.text.parse
            jdbc.tables              -> jdbc.ids jdbc.schema
            jdbc.unique              -> jdbc.tables unique
            jdbc.move.table          -> jdbc.tables
            jdbc.catalog.live        -> jdbc.catalog jdbc.move.table
            jdbc.move.check          -> jdbc.move.table
            jdbc.move.dialect        -> jdbc.move.table
            jdbc.reference           -> jdbc.move.dialect
            jdbc.move                -> jdbc.move.check jdbc.reference
            relational               -> jdbc.routing
            relational.merge         -> relational
            jdbc.merge               -> jdbc.text relational.merge
            relational.repository    -> relational
            jdbc.statement           -> jdbc.merge jdbc.reference jdbc.text.filter
            jpa.mapping              -> jdbc.catalog jdbc.insight jdbc.tables
            jpa.event                -> jpa.mapping relational
            jpa.filter               -> jpa.event jdbc.text.filter
            jpa                      -> jpa.filter
            jpa.unit                 -> jpa.filter relational.merge
            jpa.query.read           -> jpa.unit
            jpa.query.merge          -> jpa.query.read
            jpa.query                -> jpa.query.merge relational.repository
            datajdbc                 -> jdbc.insight jdbc.tables relational.merge relational.repository
            actuate                  -> insight.advisor rebalance
            autoconfigure.data       -> catalog
            autoconfigure.tenant     -> tenant
            autoconfigure.properties -> cache insight jdbc.tables mongodb.catalog tenant unique
            autoconfigure.testing    -> autoconfigure.properties
            autoconfigure.jdbc       -> autoconfigure.properties
            autoconfigure.actuate    -> datajdbc jpa.mapping mongodb.insight
            autoconfigure.mongodb    -> autoconfigure.properties mongodb.guard mongodb.move mongodb.spring
            autoconfigure            -> actuate jdbc.catalog.live jdbc.ids.statement jdbc.unique autoconfigure.actuate autoconfigure.data autoconfigure.jdbc autoconfigure.mongodb autoconfigure.tenant autoconfigure.testing jdbc.move jdbc.statement jpa jpa.query mybatis
            """;

    /** Each folder, with itself and every folder that it may use. */
    private static Map<String, Set<String>> allowed() {
        Map<String, Set<String>> allowed = new HashMap<>();
        for (String line : ARROWS.lines().toList()) {
            List<String> folders = List.of(line.split("[ >-]+"));
            Set<String> reachable = new HashSet<>(folders.subList(0, 1));
            for (String used : folders.subList(1, folders.size())) {
                assertThat(allowed).as("the folders above '%s'", line).containsKey(used);
                reachable.addAll(allowed.get(used));
            }
            allowed.put(folders.get(0), reachable);
        }
        return allowed;
    }

    @Test
    void foldersUseOnlyWhatTheirArrowsLeadTo() {
        Map<String, Set<String>> allowed = allowed();
        assertThat(PRODUCT.stream().flatMap(ArchitectureTest::folderOf).distinct())
                .containsExactlyInAnyOrderElementsOf(allowed.keySet());
        assertThat(PRODUCT.stream()
                        .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
                        .filter(use -> folderOf(use.getOriginClass())
                                .anyMatch(from -> folderOf(use.getTargetClass())
                                        .anyMatch(to -> !allowed.get(from).contains(to))))
                        .map(Dependency::getDescription))
                .isEmpty();
    }

    private static Stream<String> folderOf(JavaClass type) {
        return Stream.of(type.getPackageName())
                .filter(name -> name.startsWith(INTERNAL))
                .map(name -> name.substring(INTERNAL.length()));
    }

    @Test
    void theCoreNeedsNoDriverAndTheRingNoSpring() {
        noClasses()
                .that()
                .resideInAnyPackage(packages(allowed().get("routing")))
                .or()
                .resideInAPackage("io.ringroute")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("com.mongodb..", "org.hibernate..", "jakarta.persistence..", "com.zaxxer..")
                .check(PRODUCT);
        noClasses()
                .that()
                .resideInAnyPackage("io.ringroute", INTERNAL + "placement..")
                .and()
                .doNotBelongToAnyOf(TenantSource.class)
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.springframework..")
                .check(PRODUCT);
    }

    @Test
    void thePublicApiShowsNothingInternal() {
        classes()
                .that()
                .resideOutsideOfPackage(INTERNAL + ".")
                .should()
                .resideInAPackage("io.ringroute")
                .check(PRODUCT);
        assertThat(PRODUCT.stream()
                        .filter(type -> type.getPackageName().equals("io.ringroute")
                                && type.getModifiers().contains(JavaModifier.PUBLIC))
                        .flatMap(type -> type.getMembers().stream())
                        .filter(member -> member.getModifiers().contains(JavaModifier.PUBLIC)))
                .isNotEmpty()
                .noneMatch(member -> member.getAllInvolvedRawTypes().stream()
                        .anyMatch(type -> type.getName().contains(INTERNAL)));
    }

    /** Any other way to a private field could fail in silence, or long after the start. */
    @Test
    void privateFieldsAreReadInOneWay() {
        noClasses()
                .that()
                .resideOutsideOfPackage(INTERNAL + "key")
                .should()
                .dependOnClassesThat()
                .areAssignableTo(DirectFieldAccessor.class)
                .check(PRODUCT);
    }

    @Test
    void eachLibrarysPrivateFieldsAreListedInOnePlace() {
        assertThat(PRODUCT.get(PrivateField.class).getMethodCallsToSelf().stream()
                        .filter(call -> call.getName().equals("of"))
                        .map(call -> call.getOriginOwner())
                        .map(JavaClass::getSimpleName))
                .containsOnly(
                        "PrivateField",
                        "SpringField",
                        "HibernateFields",
                        "DriverInternals",
                        "MariaDbSockets",
                        "MyBatisFields");
    }

    @Test
    void theMongoDriversInternalsAreUsedInOnePlace() {
        noClasses()
                .that()
                .resideOutsideOfPackage(INTERNAL + "mongodb.internals")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("com.mongodb..internal..")
                .check(PRODUCT);
    }

    /** Two applications can share a JVM. */
    @Test
    void noStateIsStatic() {
        fields().that()
                .areStatic()
                .and()
                .doNotHaveModifier(JavaModifier.SYNTHETIC)
                .should()
                .beFinal()
                .check(PRODUCT);
        assertThat(PRODUCT.stream()
                        .flatMap(type -> type.getFields().stream())
                        .filter(field -> field.getModifiers().contains(JavaModifier.STATIC) && holdsState(field))
                        .map(JavaField::getFullName))
                .isEmpty();
    }

    private static boolean holdsState(JavaField field) {
        JavaClass type = field.getRawType();
        if (type.isAssignableTo(ThreadLocal.class)
                || type.isAssignableTo(Executor.class)
                || type.getPackageName().startsWith("java.util.concurrent.atomic")) {
            return true;
        } else if (!type.isAssignableTo(Collection.class) && !type.isAssignableTo(Map.class)) {
            return false;
        }
        var reflected = field.reflect();
        ReflectionUtils.makeAccessible(reflected);
        return !ReflectionUtils.getField(reflected, null).getClass().getName().matches(".*(Immutable|Unmodifiable).*");
    }

    private static String[] packages(Collection<String> names) {
        return names.stream().map(name -> INTERNAL + name + "..").toArray(String[]::new);
    }
}
