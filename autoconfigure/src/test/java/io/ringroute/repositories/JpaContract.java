package io.ringroute.repositories;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.ringroute.RoutingException;
import io.ringroute.repositories.jpa.JpaPurchases;
import io.ringroute.repositories.jpa.Note;
import io.ringroute.repositories.jpa.Notes;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityNotFoundException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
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
        for (Supplier<?> query : List.<Supplier<?>>of(jpa()::byStatus, () -> jpa().aboveAverage(B))) {
            assertThatThrownBy(query::get).isInstanceOf(RoutingException.class).hasMessageContaining("onEachShard");
        }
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
