package io.ringroute.repositories;

import io.ringroute.repositories.jpa.JpaPurchases;
import io.ringroute.testing.IsolationRun;
import io.ringroute.testing.IsolationRun.Item;
import java.util.List;
import java.util.Optional;
import org.springframework.data.domain.Pageable;

/** Purchases as the subject of an {@link IsolationRun}. */
record PurchaseStore(Shop shop) implements IsolationRun.Store {

    private static Item itemOf(Purchase purchase) {
        return new Item(purchase.id, purchase.tenant, purchase.amount);
    }

    private static Purchase purchaseOf(Item item) {
        return Purchase.of(item.id(), item.tenant(), "", item.amount());
    }

    @Override
    public void insert(Item item) {
        shop.purchases().save(purchaseOf(item));
    }

    @Override
    public void replace(Item item) {
        shop.purchases().save(purchaseOf(item).stored());
    }

    @Override
    public Optional<Item> find(String id) {
        return shop.purchases().findById(id).map(PurchaseStore::itemOf);
    }

    @Override
    public List<Item> findAbove(int amount) {
        return above(amount).stream().map(PurchaseStore::itemOf).toList();
    }

    private List<Purchase> above(int amount) {
        return shop.purchases()
                .findByAmountGreaterThan(amount, Pageable.unpaged())
                .getContent();
    }

    @Override
    public long count() {
        return shop.purchases().count();
    }

    @Override
    public void raiseAbove(int amount) {
        shop.inTransaction(false, () -> {
            if (shop.purchases() instanceof JpaPurchases jpa) {
                return jpa.raiseAbove(amount);
            }
            List<Purchase> found = above(amount);
            found.forEach(purchase -> purchase.amount++);
            return shop.purchases().saveAll(found);
        });
    }

    @Override
    public void delete(String id) {
        shop.purchases().deleteById(id);
    }

    @Override
    public void deleteBelow(int amount) {
        shop.purchases().deleteByAmountLessThan(amount);
    }

    /** A purchase that has lost its line, or gained one, shows as missing or twice. */
    @Override
    public List<Item> storedOn(int shard) {
        return shop.databases()
                .get(shard)
                .direct()
                .query(
                        "select id, tenant, amount from purchase join purchase_line on purchase = id",
                        (row, number) -> new Item(row.getString(1), row.getString(2), row.getInt(3)));
    }
}
