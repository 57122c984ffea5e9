package io.ringroute.repositories;

class JpaOnH2Test extends JpaContract {
    JpaOnH2Test() {
        super(Shop.Server.H2);
    }
}
