package io.ringroute.repositories;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.ringroute.RoutingException;
import io.ringroute.repositories.jpa.JpaPurchases;
import io.ringroute.repositories.jpa.Note;
import io.ringroute.repositories.jpa.Notes;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityNotFoundException;
import jakarta.persistence.criteria.CriteriaBuilder;
import jakarta.persistence.criteria.CriteriaQuery;
import jakarta.persistence.criteria.Expression;
import jakarta.persistence.criteria.Root;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Sort;
import org.springframework.data.domain.Window;
import org.springframework.data.jpa.domain.DeleteSpecification;
import org.springframework.data.jpa.domain.PredicateSpecification;
import org.springframework.data.jpa.domain.Specification;

/** The contract, and what only JPA offers. */
abstract class JpaContract extends RepositoryContract {

    JpaContract(Shop.Server server) {
        super(Shop.Module.JPA, server);
    }

    private JpaPurchases jpa() {
        return (JpaPurchases) purchases;
    }

    private void sameJpa(Function<JpaPurchases, ?> query) {
        same(each -> query.apply((JpaPurchases) each));
    }

    @Test
    void specificationsAreRoutedOrScattered() {
        large();
        Specification<Purchase> dear = (root, query, builder) -> builder.gt(root.get("amount"), 30);
        Specification<Purchase> ofB = (root, query, builder) -> builder.equal(root.get("tenant"), B);
        Sort sort = Sort.by(Sort.Order.desc("name").ignoreCase(), Sort.Order.asc("id"));
        for (Specification<Purchase> each : List.of(dear, dear.and(ofB), dear.or(ofB), Specification.not(ofB))) {
            sameJpa(jpa -> jpa.findAll(each, PageRequest.of(2, 7, sort)));
            sameJpa(jpa -> List.of(jpa.count(each), jpa.exists(each)));
            sameJpa(jpa -> jpa.findBy(
                    each,
                    query -> query.as(Purchases.Named.class)
                            .sortBy(Sort.by("amount", "id"))
                            .all()));
        }
        assertThat(shop.inTransaction(false, () -> jpa().findAll(dear.and(ofB))))
                .isNotEmpty();
    }

    @Test
    void keysetScrollingWalksForwardAndBack() {
        large();
        Sort sort = Sort.by(Sort.Order.desc("amount"), Sort.Order.asc("status"), Sort.Order.asc("id"));
        Sort plainSort = Sort.by("amount", "placed");
        sameJpa(jpa -> {
            List<String> windows = new ArrayList<>();
            Window<Purchase> window = jpa.findFirst9ByAmountNotNull(ScrollPosition.keyset(), plainSort);
            for (int i = 0; i < 6; i++) {
                window = jpa.findFirst9ByAmountNotNull(window.positionAt(window.size() - 1), plainSort);
                windows.add(text(window));
            }
            var back = ((org.springframework.data.domain.KeysetScrollPosition) window.positionAt(0)).backward();
            windows.add(text(jpa.findFirst9ByAmountNotNull(back, plainSort)));
            windows.add(text(jpa.findFirst9ByAmountNotNull(ScrollPosition.offset(20), sort)));
            return windows;
        });
    }

    @Test
    void jpqlIsMergedWhereItCanBe() {
        large();
        sameJpa(jpa -> jpa.dearerThan(10, PageRequest.of(3, 9, Sort.by("name", "id"))));
        sameJpa(jpa -> jpa.idsOf(List.of(A, C)));
        sameJpa(JpaPurchases::amounts);
        sameJpa(JpaPurchases::figures);
        IntStream.range(0, 12).forEach(amount -> sameJpa(jpa -> jpa.extremeStatuses(amount)));
        sameJpa(jpa -> jpa.findDistinctByAmountNotNullOrderByName().size());
        sameJpa(jpa -> jpa.findWithLinesByAmountNotNull(PageRequest.of(2, 5, Sort.by("name", "id")))
                .map(each -> each + "" + each.lines));
        assertThat(jpa().average()).isCloseTo(((JpaPurchases) plain.purchases()).average(), within(1e-3));
        sameJpa(jpa -> jpa.byStatus().stream().map(Arrays::toString).sorted().toList());
        sameJpa(jpa -> sortedIds(jpa.aboveAverage(B)));
    }

    /** A group that ignores case or accents may take any of its spellings, so rows are compared without those. */
    private void sameReport(Function<EntityManager, List<?>> report) {
        Function<Shop, String> answer = each -> Normalizer.normalize(
                        text(report.apply(each.context().getBean(EntityManager.class))), Normalizer.Form.NFD)
                .replaceAll("\\p{M}| ", "")
                .toLowerCase(Locale.ROOT);
        assertThat(answer.apply(shop)).isEqualTo(answer.apply(plain));
    }

    @Test
    void generatedReportsGiveTheAnswerOfOneDatabase() {
        large();
        Random random = new Random(Long.getLong("differential.seed", 1));
        Function<String, String> pick = choices -> {
            String[] each = choices.split("\\|", -1);
            return each[random.nextInt(each.length)];
        };
        for (int i = Integer.getInteger("differential.cases", 15); i > 0; i--) {
            String key = pick.apply("p.name|p.status|p.amount|p.placed|month(p.placed)|upper(p.name)|left(p.name, 1)");
            String figures = "count(p)|sum(p.amount)|avg(p.amount)|count(distinct p.status)|max(p.placed)"
                    + "|sum(p.amount) * 2 / count(p)|count(distinct left(p.name, 1))|count(*) filter (where p.amount > 20)";
            String jpql = "select " + key + ", " + pick.apply(figures) + " from Purchase p"
                    + pick.apply("|| join p.lines l| where p.amount > (select avg(o.amount) from Purchase o)")
                    + " group by " + key + pick.apply("|| having count(p) > 5| having min(p.amount) < 9")
                    + " order by " + pick.apply("1|1 desc nulls last|2 desc, 1|" + figures.replace("|", ", 1|") + ", 1")
                    + pick.apply("|| limit 5| limit 4 offset 1");
            assertThatCode(() -> sameReport(entities ->
                            entities.createQuery(jpql, Object[].class).getResultList()))
                    .as(jpql)
                    .doesNotThrowAnyException();
        }
    }

    @Test
    void criteriaReportsAndTheirPagesMerge() {
        large();
        sameReport(entities -> {
            CriteriaBuilder builder = entities.getCriteriaBuilder();
            CriteriaQuery<Object[]> report = builder.createQuery(Object[].class);
            Root<Purchase> purchase = report.from(Purchase.class);
            Expression<Long> days = builder.countDistinct(purchase.get("placed"));
            report.select(builder.array(purchase.get("name"), days))
                    .groupBy(purchase.get("name"))
                    .having(builder.gt(builder.count(purchase), 2))
                    .orderBy(builder.desc(days), builder.asc(purchase.get("name")));
            return entities.createQuery(report)
                    .setFirstResult(1)
                    .setMaxResults(6)
                    .getResultList();
        });
        sameReport(entities -> entities.createQuery(
                        "from Purchase p order by concat(p.name, '/', p.id) desc, p.id limit 40", Purchase.class)
                .getResultList());
    }

    @Test
    void aFetchedCollectionDoesNotShortenAPage() {
        small();
        for (Shop each : List.of(shop, plain)) {
            each.databases()
                    .forEach(database ->
                            database.direct().update("insert into purchase_line select id, 'second' from purchase"));
        }
        sameJpa(jpa -> jpa.findWithLinesByAmountNotNull(PageRequest.of(1, 4, Sort.by("name")))
                .map(each -> each + "" + each.lines.size()));
    }

    @Test
    void bulkStatementsReachEveryShardAndLeaveTheKeyAlone() {
        small();
        sameJpa(jpa -> jpa.raise(6));
        sameJpa(jpa ->
                jpa.delete((PredicateSpecification<Purchase>) (from, builder) -> builder.gt(from.get("amount"), 8)));
        assertThatThrownBy(() -> jpa().handOver(B))
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("cannot change");
        assertThatThrownBy(() -> shop.partitions().call(A, () -> jpa().handOver(B)))
                .hasMessageContaining("cannot change");
        sameRows();
        jpa().deleteAllInBatch();
        assertThat(shop.rows()).isEmpty();
    }

    @Test
    void aScopeLimitsJpqlReferencesAndBulkStatements() {
        small();
        List<String> others =
                shop.rows().stream().filter(row -> !row.contains("/" + A + "/")).toList();
        EntityManager manager = shop.context().getBean(EntityManager.class);
        assertThat(shop.partitions().call(NEIGHBOUR, () -> jpa().countWithEntityManager(NEIGHBOUR)))
                .isEqualTo(3);
        shop.partitions().run(A, () -> {
            assertThat(jpa().amounts()).containsExactly(8, 4, 0);
            assertThat(jpa().aboveAverage(A)).map(Purchase::getId).containsExactly("p8");
            assertThat(manager.createQuery("select p.id from Purchase p", String.class)
                            .getResultList())
                    .hasSize(3);
            assertThat(manager.find(Purchase.class, "p1")).isNull();
            assertThatThrownBy(() -> shop.inTransaction(
                            true, () -> jpa().getReferenceById("p1").getName()))
                    .isInstanceOf(EntityNotFoundException.class);
            assertThatThrownBy(() -> shop.inTransaction(false, () -> {
                        manager.remove(manager.getReference(Purchase.class, "p1"));
                        return null;
                    }))
                    .isInstanceOf(EntityNotFoundException.class);
            assertThat(jpa().raise(100)).isEqualTo(3);
            jpa().deleteAllByIdInBatch(List.of("p1", "p0"));
            assertThat(jpa().delete(DeleteSpecification.unrestricted())).isEqualTo(2);
        });
        assertThat(shop.rows()).isEqualTo(others);
    }

    @Test
    void childrenWithNoKeyAreScatteredAndConfinedThroughTheirParent() {
        small();
        Notes notes = shop.context().getBean(Notes.class);
        for (int i = 0; i < 3; i++) {
            String id = "p" + i;
            shop.inTransaction(false, () -> {
                Note note = new Note();
                note.id = "on-" + id;
                note.purchase = jpa().getReferenceById(id);
                return notes.save(note);
            });
        }
        assertThat(notes.findAll(Sort.by("purchase.name").descending()))
                .map(note -> note.id)
                .containsExactly("on-p2", "on-p1", "on-p0");
        assertThat(notes.findById("on-p2")).isPresent();
        assertThat(jpa().withNotes()).map(Purchase::getId).containsExactly("p0", "p1", "p2");
        shop.partitions().run(A, () -> {
            assertThat(notes.findAll()).map(note -> note.id).containsExactly("on-p0");
            assertThat(notes.findById("on-p0")).isPresent();
            assertThat(notes.findById("on-p1")).isEmpty();
            notes.deleteAllInBatch();
        });
        assertThat(notes.count()).isEqualTo(2);
    }
}
